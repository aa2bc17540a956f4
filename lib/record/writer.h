/* Runs kprof-write, the process that turns the spool into HDF5. A failure has been reported. */
#pragma once

#include <stdbool.h>

bool writer_run(const char *output, const char *run_dir);

/* The same, unless a writer that another rank starts after this call has done it. */
bool writer_run_shared(const char *output, const char *run_dir);
