/* The inner loop of the summary: one worker's sums over the rows of one rank. */
#pragma once

#include "analysis/profile.h"

struct path_tally {
    struct sums sums;
    struct histogram **durations; /* the worker's own for this path's entry; made when needed */
    struct samples samples;
};

struct tally {
    struct path_tally *paths;
    size_t path_count;
    struct view view;
    int64_t origin_ns;
    uint64_t unfinished;
};

size_t tally_wanted_bytes(enum table_id table);

#define NO_SUMS ((struct sums){.min_ns = UINT64_MAX})

/* Returns NULL, or how the rows are damaged. */
const char *tally_rows(struct tally *tally, enum table_id table, const char *rows, size_t count);

/* Both treat a zeroed `into` as empty. */
void sums_add(struct sums *into, const struct sums *from);
void samples_add(struct samples *into, const struct samples *from);
