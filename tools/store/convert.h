/* Writes one run of the spool as an HDF5 file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct spooled_run {
    char *dir;
    const char *name; /* within `dir` */
    int64_t started_ns;
    GArray *ranks; /* int, rising: those with a journal */
};

struct conversion {
    int ranks_written;
    int ranks; /* in the job */
    bool all_are_over;
    bool started_mpi;
    int64_t last_alive_unix_ns;
};

/* On success the file is whole and on storage. */
bool convert_run(const struct spooled_run *run, const char *path, struct conversion *result);
