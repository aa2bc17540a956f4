/* The large-count forms. They are recorded under the plain names, so that a program's report does
 * not depend on which form its language binding chose. */
#include "mpi/recorder_shape.h"

#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint

#define CALL(name, ...) IF_HAS_##name##_c(RECORDER(name##_c, name, __VA_ARGS__))
#define LIFECYCLE(...)
#include "mpi/calls.def"

const struct wrapper large_wrappers[] = {
#define CALL(name, ...) IF_HAS_##name##_c(WRAPPER(name##_c, record_##name##_c, false))
#define LIFECYCLE(...)
#include "mpi/calls.def"
    {0},
};
