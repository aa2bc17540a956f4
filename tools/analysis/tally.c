#include "analysis/tally.h"

#include <math.h>

#include "analysis/events.h"

_Static_assert(offsetof(struct mpi_row, bytes) == sizeof(struct event) &&
                   offsetof(struct copy_row, bytes) == sizeof(struct event) &&
                   offsetof(struct nccl_row, bytes) == sizeof(struct event),
               "bytes follow the event");

void sums_add(struct sums *into, const struct sums *from)
{
    if (from->calls) {
        into->min_ns = into->calls ? MIN(into->min_ns, from->min_ns) : from->min_ns;
        into->max_ns = MAX(into->max_ns, from->max_ns);
    }
    into->calls += from->calls;
    into->bytes += from->bytes;
    into->time_ns += from->time_ns;
}

void samples_add(struct samples *into, const struct samples *from)
{
    if (from->count) {
        into->min = into->count ? MIN(into->min, from->min) : from->min;
        into->max = into->count ? MAX(into->max, from->max) : from->max;
    }
    into->count += from->count;
    into->not_finite += from->not_finite;
    into->sum += from->sum;
}

ALWAYS_INLINE void add_call(struct path_tally *path, uint64_t duration_ns)
{
    path->sums.calls++;
    path->sums.time_ns += duration_ns;
    path->sums.min_ns = MIN(path->sums.min_ns, duration_ns);
    path->sums.max_ns = MAX(path->sums.max_ns, duration_ns);
    if (unlikely(!*path->durations))
        *path->durations = g_new0(struct histogram, 1);
    histogram_add(*path->durations, duration_ns);
}

/* Inlined apart for the common cases, whose loops then test for neither table nor window. An event
 * that straddles the window's edge counts with the time inside; its bytes count where it starts. */
ALWAYS_INLINE const char *add_rows(struct tally *tally, enum table_id table, bool has_view,
                                   const char *rows, size_t count)
{
    const size_t row_bytes = schema[table].row_bytes;
    const struct tally fixed = *tally;
    for (const char *row = rows; row < rows + count * row_bytes; row += row_bytes) {
        const struct event *event = (const struct event *)row;
        const char *damage = event_damage(event, fixed.path_count);
        if (unlikely(damage))
            return damage;
        struct path_tally *path = &fixed.paths[event->path];

        struct event part = *event;
        part.start_ns -= fixed.origin_ns;
        int64_t start_ns = part.start_ns;
        if (has_view && !view_clip(&tally->view, table, event, &part))
            continue;
        bool starts_inside = part.start_ns == start_ns;
        if ((table == TABLE_MPI || table == TABLE_COPIES || table == TABLE_NCCL) && starts_inside)
            path->sums.bytes += (uint64_t) * (const int64_t *)(event + 1);
        if (table == TABLE_COUNTERS) {
            double value = ((const struct counter_row *)row)->value;
            samples_add(&path->samples, isfinite(value)
                                            ? &(struct samples){1, 0, value, value, value}
                                            : &(struct samples){.not_finite = 1});
        }
        if (table == TABLE_KERNELS && event->flags & FLAG_UNTIMED)
            continue;
        if (unlikely(event->flags & FLAG_UNFINISHED))
            tally->unfinished++;
        if (!(event->flags & FLAG_EXTRA))
            add_call(path, (uint64_t)part.duration_ns);
    }
    return NULL;
}

const char *tally_rows(struct tally *tally, enum table_id table, const char *rows, size_t count)
{
    bool has_view = !view_is_whole(&tally->view);
    if (!has_view && table == TABLE_MPI)
        return add_rows(tally, TABLE_MPI, false, rows, count);
    if (!has_view && table == TABLE_RANGES)
        return add_rows(tally, TABLE_RANGES, false, rows, count);
    return add_rows(tally, table, true, rows, count);
}

size_t tally_wanted_bytes(enum table_id table)
{
    return table == TABLE_MPI ? offsetof(struct mpi_row, request) : schema[table].row_bytes;
}
