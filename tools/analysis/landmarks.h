/* What the summary's pass notes on the side, so that nothing need be read again to find it. Times
 * are on the rank's own clock. */
#pragma once

#include <stdatomic.h>

#include "store/trace.h"

struct landmarks {
    /* int64_t, by batch: no row of it starts, or is launched, earlier. */
    GArray *batch_starts[EVENT_TABLE_COUNT];
    uint32_t init_path, finalize_path; /* 0 for none */
    _Atomic int64_t init_end_ns;       /* INT64_MIN if it was not seen */
    _Atomic int64_t finalize_start_ns; /* INT64_MAX if it was not seen */
    _Atomic int mpi_thread;            /* the one that calls MPI, or one of these: */
};

enum {
    NO_THREAD = -1,
    SEVERAL_THREADS = -2,
};

/* `nodes` holds the rank's struct node for each path. */
struct landmarks *landmarks_new(const size_t batches[EVENT_TABLE_COUNT], const GPtrArray *nodes);
void landmarks_free(struct landmarks *landmarks);

/* Workers may call it side by side, each for a batch of its own. */
void landmarks_note(struct landmarks *landmarks, enum table_id table, size_t batch,
                    const char *rows, size_t count);
