/* All that one rank's spool holds, once each. A rank that exited, one that was killed and one that
 * still runs are read alike. */
#pragma once

#include <sys/types.h>

#include "spool/layout.h"
#include "store/definitions.h"

struct stored_chunk {
    off_t offset; /* in the journal */
    size_t bytes;
};

struct recovery {
    int journal_fd;
    struct definitions definitions;    /* with no process row if the rank never got that far */
    GArray *chunks[EVENT_TABLE_COUNT]; /* struct stored_chunk */
    GArray *tail[EVENT_TABLE_COUNT];   /* the rows after those, still in ticks */
    struct timebase timebase;
    bool is_over; /* the process can add nothing more */
    bool started_mpi;
};

/* Damage is no failure: it becomes rows of `losses`. Call recovery_destroy in any case. */
bool recovery_load(struct recovery *recovery, const char *run_dir, int rank);
void recovery_destroy(struct recovery *recovery);
