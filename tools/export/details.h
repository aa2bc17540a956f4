/* The numbers that go with an event, which each format attaches in its own way. */
#pragma once

#include "export/timeline.h"

#define DETAILS(X)                  \
    X(BYTES, "bytes")               \
    X(TO, "to")                     \
    X(FROM, "from")                 \
    X(PEER, "peer")                 \
    X(ROOT, "root")                 \
    X(TAG, "tag")                   \
    X(REQUESTS, "requests")         \
    X(CALLS, "calls")               \
    X(TOTAL_NS, "total_ns")         \
    X(FRAME, "frame")               \
    X(GRID_X, "grid_x")             \
    X(GRID_Y, "grid_y")             \
    X(GRID_Z, "grid_z")             \
    X(BLOCK_X, "block_x")           \
    X(BLOCK_Y, "block_y")           \
    X(BLOCK_Z, "block_z")           \
    X(REGISTERS, "registers")       \
    X(SHARED_BYTES, "shared_bytes") \
    X(GRAPH, "graph")               \
    X(FAILED, "failed")             \
    X(UNFINISHED, "unfinished")     \
    X(CUT, "cut")

#define DETAIL_ENUMERATOR(id, name) DETAIL_##id,
enum detail_key {
    DETAILS(DETAIL_ENUMERATOR) DETAIL_KEYS
};

/* Each key at most once. */
struct details {
    size_t count;
    struct {
        enum detail_key key;
        int64_t value;
    } list[DETAIL_KEYS];
};

void details_find(struct details *details, const struct job *job, const struct rank_profile *rank,
                  const struct item *item);
