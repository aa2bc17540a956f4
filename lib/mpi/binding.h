/* Decides, once for each entry point, where its calls go: to a recorder, or straight on. */
#pragma once

#include "base/compiler.h"

/* The return address of the entry point that this thread is passing through. The recorder clears
 * it. It travels beside the arguments and not among them, so that an entry point only has to
 * jump. */
extern INTERNAL THREAD_LOCAL const void *call_site;

enum fortran_form {
    FORTRAN_77, /* mpif.h and `use mpi` */
    FORTRAN_08,
    FORTRAN_08_LARGE,
};

/* Both return a function, if need be one that only fails. */
void *bind_c(const char *symbol, const void *caller);
void *bind_fortran(const char *stem, enum fortran_form form, const void *caller);

/* Records a call at `call_site` that never reached a C function, as an instant. */
void record_bare_call(const char *name);
