/* What link/keep.c puts into a program that is linked with -lkprof. In any other, these are NULL.
 */
#pragma once

#include "base/compiler.h"

/* Where this kprof was built to be installed. */
extern EXPORT const char kprof_bindir[] __attribute__((weak));

/* Calls `open`, which is dlopen, so that it searches the program's run path and not kprof's. */
EXPORT void *kprof_open_as_program(void *(*open)(const char *, int), const char *soname, int flags)
    __attribute__((weak));
