/* The names that programs call, in C and in Fortran: one set for each row of calls.def. An entry
 * notes its caller and jumps to wherever it was bound at its first call. Every MPI argument is an
 * integer or a pointer, so each passes as a whole word, and stays intact for an MPI of any ABI. */
#include <stdatomic.h>
#include <stdint.h>

#include "mpi/binding.h"
#include "mpi/parameters.h"
#include "mpi_functions.h"
#include "record/recorder.h"

THREAD_LOCAL const void *call_site;

/* Weak, so that a program with wrappers of its own still links with the static library. */
#define ENTRY_POINT EXPORT __attribute__((weak))

/* Acquire, with the release below: whoever sees a target sees what it was given to call. */
#define TARGET_OF(symbol) atomic_load_explicit(&target_##symbol, memory_order_acquire)

#define BINDS_AT_FIRST_CALL(symbol, parameters, binding)                                \
    static int first_##symbol(WORDS(parameters));                                       \
    static int (*_Atomic target_##symbol)(WORDS(parameters)) = first_##symbol;          \
    __attribute__((cold)) static int first_##symbol(WORDS(parameters))                  \
    {                                                                                   \
        const void *caller = call_site;                                                 \
        atomic_store_explicit(&target_##symbol, (__typeof__(&first_##symbol))(binding), \
                              memory_order_release);                                    \
        call_site = caller;                                                             \
        return TARGET_OF(symbol) parameters;                                            \
    }

#define C_ENTRY(name, parameters)                                       \
    BINDS_AT_FIRST_CALL(name, parameters, bind_c("MPI_" #name, caller)) \
    ENTRY_POINT int MPI_##name(WORDS(parameters))                       \
    {                                                                   \
        call_site = CALLER();                                           \
        return TARGET_OF(name) parameters;                              \
    }

/* The MPI's own Fortran binding does the work, and its call of the C function is what is recorded,
 * which takes `call_site`. If that is still there, the binding has answered by itself. */
#define FORTRAN_ENTRY(name, lower, form, ending, parameters)                                  \
    BINDS_AT_FIRST_CALL(lower##ending, parameters, bind_fortran("mpi_" #lower, form, caller)) \
    ENTRY_POINT void mpi_##lower##ending(WORDS(parameters))                                   \
    {                                                                                         \
        call_site = CALLER();                                                                 \
        TARGET_OF(lower##ending) parameters;                                                  \
        if (unlikely(call_site) && recorder_may_want(CHANNEL_MPI))                            \
            record_bare_call("MPI_" #name);                                                   \
    }
#define ALSO_CALLED(other, symbol) \
    ENTRY_POINT __typeof__(symbol) other __attribute__((alias(#symbol)));

#define FORTRAN_ENTRIES(...) FORTRAN_SPELLINGS(__VA_ARGS__)
#define FORTRAN_SPELLINGS(name, lower, upper, parameters)                                   \
    FORTRAN_ENTRY(name, lower, FORTRAN_77, _, parameters)                                   \
    ALSO_CALLED(mpi_##lower, mpi_##lower##_)                                                \
    ALSO_CALLED(mpi_##lower##__, mpi_##lower##_)                                            \
    ALSO_CALLED(MPI_##upper, mpi_##lower##_)                                                \
    FORTRAN_ENTRY(name, lower, FORTRAN_08, _f08_, parameters)                               \
    ALSO_CALLED(mpi_##lower##_f08ts_, mpi_##lower##_f08_)                                   \
    IF_HAS_##name##_c(FORTRAN_ENTRY(name, lower, FORTRAN_08_LARGE, _f08_large_, parameters) \
                          ALSO_CALLED(mpi_##lower##_f08ts_large_, mpi_##lower##_f08_large_))

#define IF_HAS_Pcontrol_c(...)
#define CALL(name, parameters, ...)                                                  \
    IF_HAS_##name(C_ENTRY(name, parameters)                                          \
                      FORTRAN_ENTRIES(name, FORTRAN_##name, IN_FORTRAN(parameters))) \
        IF_HAS_##name##_c(C_ENTRY(name##_c, parameters))
#define LIFECYCLE CALL
#include "mpi/calls.def"

C_ENTRY(Pcontrol, (level))
FORTRAN_ENTRIES(Pcontrol, pcontrol, PCONTROL, (level))
