/* The C binding: one exported function for each row of calls.def. */
#include "mpi/comms.h"
#include "mpi/lifecycle.h"
#include "mpi/messages.h"
#include "mpi/payloads.h"
#include "record/frames.h"

ALWAYS_INLINE bool resolved(const void *caller)
{
    return likely(pmpi_mode() != PMPI_UNRESOLVED) || pmpi_resolve(caller);
}

/* Ends the timing, and returns whether the call's results are valid. */
ALWAYS_INLINE bool succeeded(struct call *c, int result)
{
    call_leave(c, result);
    if (unlikely(result != MPI_SUCCESS) && !(result == MPI_ERR_IN_STATUS && c->request_count)) {
        failed(c);
        return false;
    }
    if (unlikely(c->comm_is_new))
        comms_adopt(c);
    return true;
}

/* The call site travels beside the arguments and not among them, so that the entry point only has
 * to jump: to MPI, or here. */
static THREAD_LOCAL const void *call_site;

#define RECORDER(name, parameters, before, after)                                  \
    NOINLINE static int record_##name(DECLARE(parameters))                         \
    {                                                                              \
        struct call call;                                                          \
        struct call *const c = &call;                                              \
        if (!resolved(call_site))                                                  \
            return MPI_ERR_OTHER;                                                  \
        if (pmpi_mode() != PMPI_RECORD || !call_begin(c, "MPI_" #name, call_site)) \
            return pmpi.name parameters;                                           \
        before;                                                                    \
        call_enter(c);                                                             \
        if (succeeded(c, pmpi.name parameters))                                    \
            after;                                                                 \
        call_emit(c);                                                              \
        return c->result;                                                          \
    }

#define CALL(name, parameters, before, after)    \
    RECORDER(name, parameters, before, after)    \
    EXPORT int MPI_##name(DECLARE(parameters))   \
    {                                            \
        if (likely(pmpi_mode() >= PMPI_FORWARD)) \
            return pmpi.name parameters;         \
        call_site = CALLER();                    \
        return record_##name parameters;         \
    }

#define LIFECYCLE(name, parameters, before, hook)                 \
    RECORDER(name, parameters, NOTHING, NOTHING)                  \
    EXPORT int MPI_##name(DECLARE(parameters))                    \
    {                                                             \
        before;                                                   \
        call_site = CALLER();                                     \
        int result = record_##name parameters;                    \
        if (result == MPI_SUCCESS && pmpi_mode() != PMPI_FOREIGN) \
            hook();                                               \
        return result;                                            \
    }

#include "mpi/calls.def"

/* It is addressed to the profiler, so it is obeyed and not recorded. */
EXPORT int MPI_Pcontrol(const int level, ...)
{
    if (!resolved(CALLER()))
        return MPI_ERR_OTHER;
    if (level == 0 || level == 1)
        captures_switch(level);
    if (level == 2)
        recorder_sync();
    return pmpi.Pcontrol(level);
}
