/* What every recorder does around its row's `before` and `after`. */
#pragma once

#include "mpi/binding.h"
#include "mpi/comms.h"
#include "mpi/messages.h"
#include "mpi/parameters.h"
#include "mpi/payloads.h"
#include "mpi/polls.h"
#include "mpi/wrappers.h"

/* Ends the timing, and returns whether the call's results are valid. */
ALWAYS_INLINE bool succeeded(struct call *c, int result)
{
    call_leave(c, result);
    if (unlikely(result != MPI_SUCCESS) && !survives_error(c))
        return false;
    if (unlikely(c->comm_is_new)) {
        comms_adopt((MPI_Comm)c->handle);
        on_handle(c, c->handle);
    }
    return true;
}

/* `function` is recorded under `name`. */
#define RECORDER(function, name, parameters, before, after) \
    static __typeof__(PMPI_##function) *real_##function;    \
    static int record_##function(DECLARE(parameters))       \
    {                                                       \
        struct call call;                                   \
        struct call *const c = &call;                       \
        if (!call_begin(c, "MPI_" #name))                   \
            return real_##function parameters;              \
        before;                                             \
        call_enter(c);                                      \
        if (succeeded(c, real_##function parameters))       \
            after;                                          \
        if (c->is_fruitless)                                \
            polls_add(c->thread);                           \
        else                                                \
            call_end(c);                                    \
        return c->result;                                   \
    }

#define WRAPPER(function, recorder, is_lifecycle) \
    {"PMPI_" #function, (void *)recorder, (void **)&real_##function, is_lifecycle},
