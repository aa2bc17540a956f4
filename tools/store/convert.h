/* Writes one run of the spool as an HDF5 file. */
#pragma once

#include "store/recovery.h"
#include "store/runs.h"

struct conversion {
    int ranks_written;
    int ranks; /* in the job */
    bool all_are_over;
    bool started_mpi;
    bool sees_part_of_job;
    bool is_unreadable; /* a failure was the spool's, and not the file's */
    int64_t started_ns;
    double last_alive_unix_ns;
};

/* On success the file is whole, though not yet on storage. */
bool convert_run(const struct spooled_run *run, const char *path, enum recovery_mode mode,
                 struct conversion *result);
