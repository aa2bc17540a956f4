#include "spool/totals.h"

#include <stdlib.h>

#include "base/compiler.h"
#include "hdf5_schema/sums.h"
#include "spool/skips.h"
#include "spool/spool.h"

struct total {
    struct sums sums;
    struct samples *samples; /* only for a counter */
};

static struct {
    struct total *paths;
    size_t count;
    bool counts_messages;
    struct skips skips;
} totals;

void totals_init(bool counts_messages)
{
    totals.counts_messages = counts_messages;
}

bool totals_reserve(size_t paths)
{
    struct total *grown =
        paths > totals.count ? reallocarray(totals.paths, paths, sizeof *grown) : totals.paths;
    if (!grown)
        return false;
    for (totals.paths = grown; totals.count < paths; totals.count++)
        grown[totals.count] = (struct total){NO_SUMS, NULL};
    return true;
}

static void add_sample(struct total *total, const struct counter_row *row)
{
    if (total->samples || (total->samples = calloc(1, sizeof *total->samples)))
        samples_add_row(total->samples, row);
    else
        spool_count_loss(LOSS_RESOURCES);
}

/* Inlined apart for the two busy tables. */
ALWAYS_INLINE void add_rows(enum table_id table, size_t row_bytes, const char *rows, size_t count)
{
    struct total *paths = totals.paths;
    size_t path_count = totals.count;
    for (const char *row = rows; row < rows + count * row_bytes; row += row_bytes) {
        const struct event *event = (const struct event *)row;
        if (unlikely(event->path >= path_count))
            continue;
        struct total *total = &paths[event->path];
        total->sums.bytes += row_payload_bytes(table, event);
        if (likely(row_is_call(table, event)))
            sums_add_call(&total->sums, (uint64_t)event->duration_ns);
        if (table == TABLE_COUNTERS)
            add_sample(total, (const struct counter_row *)row);
        if (table == TABLE_POLLS) {
            struct sums polls = poll_sums((const struct poll_row *)row);
            sums_add(&total->sums, &polls);
        }
    }
}

void totals_add(enum table_id table, const char *rows, size_t count)
{
    size_t row_bytes = schema[table].row_bytes;
    if (table == TABLE_RANGES)
        add_rows(TABLE_RANGES, sizeof(struct range_row), rows, count);
    else if (table == TABLE_MPI)
        add_rows(TABLE_MPI, sizeof(struct mpi_row), rows, count);
    else
        add_rows(table, row_bytes, rows, count);

    if (table != TABLE_MPI && table != TABLE_NCCL)
        return;
    totals.skips.is_incomplete |= !totals.counts_messages;
    for (size_t i = 0; i < count && !totals.skips.is_incomplete; i++) {
        const struct event *event = (const struct event *)(rows + i * row_bytes);
        if (row_is_matched(table, event))
            skips_add(&totals.skips, table, event);
    }
}

void totals_list(int64_t until_ns, void (*take)(enum table_id table, const void *row))
{
    for (size_t path = 1; path < totals.count; path++) {
        const struct sums *sums = &totals.paths[path].sums;
        struct samples samples =
            totals.paths[path].samples ? *totals.paths[path].samples : (struct samples){0};
        if (sums->calls || sums->bytes)
            take(TABLE_TOTALS,
                 &(struct total_row){(uint32_t)path, until_ns, sums->calls, sums->bytes,
                                     sums->time_ns, sums->calls ? sums->min_ns : 0, sums->max_ns,
                                     samples.count, samples.not_finite, samples.sum, samples.min,
                                     samples.max});
    }
    skips_list(&totals.skips, until_ns, take);
}
