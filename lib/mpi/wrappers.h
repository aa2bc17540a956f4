/* The recorders: for each row of calls.def, a function that records a call around the real one. */
#pragma once

#include "mpi/pmpi.h"

struct wrapper {
    const char *twin; /* the PMPI_ name; NULL ends a list */
    void *recorder;
    void **real; /* what the recorder calls, to be set before it is used */
    bool is_lifecycle;
};

extern const struct wrapper plain_wrappers[], large_wrappers[];
