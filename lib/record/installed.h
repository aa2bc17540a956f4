/* Finds the other files of this copy of kprof: beside the shared library, or where a statically
 * linked one was built for. Both return whether the file is there. */
#pragma once

#include <limits.h>
#include <stdbool.h>

bool installed_program(const char *name, char path[PATH_MAX]);
bool installed_module(const char *name, char path[PATH_MAX]);
