/* How far one host's clock is ahead of another's, as a line over time, from bounds on that lead. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

/* Something left one host and came to the other `delay_ns` later, as their two clocks have it. */
struct bound {
    int64_t ns; /* on the first host's clock */
    int64_t delay_ns;
    int64_t call_ns; /* how long the call that took it lasted */
};

/* The bounds of one direction that can matter: their lower hull. Start it zeroed. */
struct bounds {
    GArray *points; /* struct bound */
    unsigned limit;
};

void bounds_append(struct bounds *bounds, struct bound bound);

enum {
    /* Of the bounds within 2^17 ns, only the tightest is kept: no clock drifts far in that time. */
    GRAIN_BITS = 17
};

ALWAYS_INLINE void bounds_add(struct bounds *bounds, struct bound bound)
{
    GArray *points = bounds->points;
    struct bound *last = points ? &g_array_index(points, struct bound, points->len - 1) : NULL;
    if (unlikely(!last || (last->ns ^ bound.ns) >> GRAIN_BITS))
        bounds_append(bounds, bound);
    else
        *last = *(bound.delay_ns < last->delay_ns ? &bound : last);
}

/* At time t of the first host, the second reads t + lead_ns + drift * t. */
struct fit {
    double lead_ns, drift;
    double error_ns; /* from `from_ns` to `to_ns`; INFINITY with bounds in one direction only */
};

/* `ways` are from the first host to the second, and back. Clocks that are `presumed_equal` stay so
 * unless a bound forbids it. */
struct fit clock_fit(struct bounds ways[2], int64_t from_ns, int64_t to_ns, bool presumed_equal);
