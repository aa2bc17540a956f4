/* The two files that each rank keeps in the spool, as a reader finds them at any moment, also after
 * SIGKILL. Changing a layout here, or a table's columns or chunk size, needs a new SPOOL_VERSION.
 *
 *   <rank>.blocks   mapped: a header, event blocks, then one slot for each thread
 *   <rank>.journal  appended: a signature, then checksummed records */
#pragma once

#include <assert.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/clock.h"
#include "hdf5_schema/schema.h"

#define SPOOL_VERSION 1

struct signature {
    char magic[12];
    uint32_t version;
};
#define BLOCKS_MAGIC "kprof-block"
#define JOURNAL_MAGIC "kprof-journ"

enum {
    HEADER_BYTES = 4096,
    BLOCK_DATA_BYTES = 7680, /* a multiple of 16 rows of 24, 32, 40, 48, 80 or 96 bytes */
    MAX_DEPTH = 250,
    MAX_THREADS = 16384,
    MAX_TABLE_NUMBER = 64,
    MAX_LOSS_CAUSES = 32,
    MAX_RECORD_BYTES = 64 << 20,
};

/* clang-format off */
/* A cause's place in this list is stored, so new ones go last. */
#define LOSS_CAUSES(X) \
    X(STORAGE, CAUSE_DROPPED " because storage stalled or failed") \
    X(RESOURCES, CAUSE_DETAILS_DROPPED " for lack of memory or thread slots") \
    X(DEPTH, "ranges not recorded because they were nested more than 250 deep") \
    X(NAMES, "events filed under (other) or outside their range because names filled 8 MiB") \
    X(LONG_NAME, "names or notes cut short") \
    X(UNBALANCED, "range pops without a push") \
    X(GPU_DROPPED, "GPU records that CUPTI dropped") \
    X(GPU_TIMES, "GPU records with no or impossible times: unfinished at exit, or device buffers ran out") \
    X(GPU_UNSEEN, "kernel launches with no record, as when another tool takes CUPTI's buffers") \
    X(GPU_UNTIED, "GPU records filed outside any range because their launch was not seen") \
    X(GPU_FILTERED, "kernels left out by the kernel filter")
/* clang-format on */

#define LOSS_ENUMERATOR(name, text) LOSS_##name,
enum loss {
    LOSS_CAUSES(LOSS_ENUMERATOR) LOSS_COUNT
};

enum progress {
    PROGRESS_MPI_STARTED = 1,
    PROGRESS_MPI_FINISHED = 2,
    PROGRESS_EXITED = 4,
};

struct spool_header {
    struct signature signature; /* written last */
    uint32_t blocks;
    _Atomic uint32_t blocks_touched; /* those beyond have never held a row */
    _Atomic uint32_t slots;
    _Atomic uint32_t progress;
    _Atomic uint64_t leases; /* handed out so far */
    _Atomic int64_t alive_tick;
    _Atomic int64_t cpu_ns;
    _Atomic int64_t peak_bytes;
    _Atomic uint64_t lost[MAX_LOSS_CAUSES];
    _Atomic uint32_t
        journaled[MAX_TABLE_NUMBER]; /* records of each table, to tell what is missing */
    struct timebase timebase;
};

/* Rows of one table. Where table_is_in_ticks, an event's start_ns and duration_ns still hold the
 * ticks at its start and at its end. */
struct block {
    /* Unique to this use of the block; 0 while it is free. The chunk that takes the rows names the
     * lease, so a reader can tell doubles, and a lease that changes tells it of reuse. */
    _Atomic uint64_t lease;
    _Atomic uint64_t order; /* among full blocks; ORDER_FILLING before that */
    _Atomic uint32_t used_bytes;
    uint32_t table;            /* the schema's spool_number */
    struct block *next, *prev; /* the recorder's lists */
    char padding[24];
    char rows[BLOCK_DATA_BYTES];
};
#define ORDER_FILLING UINT64_MAX

struct frame {
    int64_t start_tick;
    uint32_t path;
    uint32_t outer_scope; /* the thread's scope before this range */
};

/* What a thread has begun and not ended. An entry leaves before its row appears in a block, so a
 * reader that takes the slots last sees nothing twice. */
struct slot {
    _Atomic uint32_t depth;
    _Atomic uint32_t in_call;
    uint32_t thread;
    char padding[36];
    struct mpi_row call;
    struct frame frames[MAX_DEPTH];
};

/* After the head of an event table's record: the leases of its blocks, then one HDF5 chunk.
 * After that of a definition: the columns in order, text ending in NUL. */
struct record_head {
    uint32_t magic;
    uint32_t checksum; /* CRC-32 of all that follows it in the record */
    uint32_t table;
    uint32_t index; /* of the chunk or row; a later record with the same index replaces it */
    uint32_t paths; /* defined so far */
    uint32_t bytes; /* after the head */
};
#define RECORD_MAGIC 0x9c4b50e7U
#define RECORD_CHECKED_FROM offsetof(struct record_head, table)

static_assert(sizeof(struct spool_header) == 1608, "stored layout");
static_assert(sizeof(struct block) == 64 + BLOCK_DATA_BYTES, "stored layout");
static_assert(sizeof(struct slot) == 4096, "stored layout");
static_assert(sizeof(struct record_head) == 24, "stored layout");

/* The times of GPU work come from CUPTI, and are final from the start. */
static inline bool table_is_in_ticks(enum table_id table)
{
    return table != TABLE_KERNELS && table != TABLE_COPIES;
}

static inline size_t block_offset(size_t index)
{
    return HEADER_BYTES + index * sizeof(struct block);
}

static inline size_t slot_offset(size_t blocks, size_t index)
{
    return block_offset(blocks) + index * sizeof(struct slot);
}

static inline size_t block_rows(enum table_id table)
{
    return BLOCK_DATA_BYTES / schema[table].row_bytes / 16 * 16;
}

/* Odd, so that a chunk's byte planes do not all fall into the same cache sets. */
static inline size_t chunk_blocks(enum table_id table)
{
    return (schema[table].chunk_rows / block_rows(table) - 1) | 1;
}

static inline size_t chunk_rows(enum table_id table)
{
    return chunk_blocks(table) * block_rows(table);
}
