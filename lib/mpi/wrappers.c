#include "mpi/lifecycle.h"
#include "mpi/recorder_shape.h"
#include "record/frames.h"

#define COUNT int
#define DISPLACEMENT int

#define CALL(name, ...) IF_HAS_##name(RECORDER(name, name, __VA_ARGS__))
#define LIFECYCLE(name, parameters, before, after)                \
    CALL(name, parameters, NOTHING, NOTHING)                      \
    IF_HAS_##name(static int follow_##name(DECLARE(parameters)) { \
        before;                                                   \
        int result = record_##name parameters;                    \
        if (result == MPI_SUCCESS)                                \
            after;                                                \
        return result;                                            \
    })
#include "mpi/calls.def"

static __typeof__(PMPI_Pcontrol) *real_Pcontrol;

/* It is addressed to the profiler, so it is obeyed and not recorded. */
static int obey_pcontrol(int level)
{
    call_site = NULL;
    if (level == 0 || level == 1)
        captures_switch(level);
    if (level == 2)
        recorder_sync();
    return real_Pcontrol(level);
}

const struct wrapper plain_wrappers[] = {
#define CALL(name, ...) IF_HAS_##name(WRAPPER(name, record_##name, false))
#define LIFECYCLE(name, ...) IF_HAS_##name(WRAPPER(name, follow_##name, true))
#include "mpi/calls.def"
    WRAPPER(Pcontrol, obey_pcontrol, true){0},
};

void record_bare_call(const char *name)
{
    struct call call;
    if (pmpi_mode() != PMPI_NATIVE || !call_begin(&call, name))
        return;
    call_enter(&call);
    call_leave(&call, MPI_SUCCESS);
    call_end(&call);
}
