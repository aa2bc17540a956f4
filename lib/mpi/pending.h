/* What each outstanding request, or message from a matched probe, stands for. Hold tables_lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct operation {
    int64_t bytes;   /* that each start of a persistent send moves */
    uint32_t number; /* for the `request` column; 0 while a persistent request is inactive */
    uint32_t comm;
    int32_t peer, tag;
    uint16_t flags; /* which of SEND, RECEIVE and COLLECTIVE it is */
    bool is_persistent;
    bool is_file_read;
    bool may_be_cancelled;
};

struct pending {
    struct operation about;
    const void *address; /* where MPI put the handle */
    struct handle_entry *entry;
    struct pending *next, *prev;
};

/* A number that is not 0, and comes again only after 2^32 others. */
uint32_t pending_next_number(void);

/* Returns a record whose `about` is for the caller to fill; NULL, with the loss counted, without
 * memory. */
struct pending *pending_add(uint64_t handle, const void *address);

/* MPI gives one handle to many requests that were complete from the start. Of those, the one that
 * was put at `address` is meant, and failing that the oldest. */
struct pending *pending_find(uint64_t handle, const void *address);

void pending_remove(struct pending *pending);
