/* Quantiles of durations in little memory. Each power of two has 64 buckets, so a quantile is
 * within 1/128 of the true one, and exact below 128 ns. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/compiler.h"

enum {
    HISTOGRAM_BITS = 6,
    HISTOGRAM_BUCKETS = 1 << HISTOGRAM_BITS,
    HISTOGRAM_OCTAVES = 64 - HISTOGRAM_BITS + 1,
};

/* Start it zeroed. */
struct histogram {
    uint64_t *octaves[HISTOGRAM_OCTAVES];
};

ALWAYS_INLINE void histogram_add(struct histogram *histogram, uint64_t value, uint64_t count)
{
    unsigned shift = 63 - HISTOGRAM_BITS - (unsigned)__builtin_clzll(value | HISTOGRAM_BUCKETS);
    uint64_t **octave = &histogram->octaves[shift + (value >= HISTOGRAM_BUCKETS)];
    if (unlikely(!*octave))
        *octave = g_new0(uint64_t, HISTOGRAM_BUCKETS);
    (*octave)[(value >> shift) % HISTOGRAM_BUCKETS] += count;
}

/* Adds `from` to `*into`, which may be NULL, and frees it. */
void histogram_merge(struct histogram **into, struct histogram *from);

/* 0 for NULL. */
uint64_t histogram_count(const struct histogram *histogram);

/* The `nth` smallest value, from 1. */
uint64_t histogram_nth(const struct histogram *histogram, uint64_t nth);

void histogram_free(struct histogram *histogram);
