/* A private copy of a rank's mapped file, whose owner may be running, dead, or on
 * damaged storage. */
#pragma once

#include <glib.h>

#include "spool/layout.h"

struct block_copy {
    uint64_t lease;
    uint64_t order;
    enum table_id table;
    size_t rows;
    char data[];
};

struct snapshot {
    bool is_usable;
    struct spool_header header;
    GHashTable *blocks; /* struct block_copy by lease */
    size_t damaged_blocks;
    const char *mapping;
    size_t mapped_bytes;
};

/* The table with a spool number, or TABLE_COUNT. */
enum table_id table_numbered(uint32_t number);

/* Copies the header and the blocks. A file that is missing or damaged leaves it unusable. */
void snapshot_take(struct snapshot *snapshot, const char *path);

/* Appends what is open to the tables' rows, flagged, with an end that is still to be set. */
void snapshot_take_open_events(struct snapshot *snapshot, GArray *rows[EVENT_TABLE_COUNT]);

void snapshot_destroy(struct snapshot *snapshot);
