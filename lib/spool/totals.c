#include "spool/totals.h"

#include <stdlib.h>

#include "spool/skips.h"
#include "spool/spool.h"

static struct {
    struct sums *sums;        /* by path */
    struct samples **samples; /* the same, and only for a counter */
    size_t count;
    bool counts_messages;
    struct skips skips;
} totals;

void totals_init(bool counts_messages)
{
    totals.counts_messages = counts_messages;
}

static void add_sample(const struct counter_row *row)
{
    struct samples **samples = &totals.samples[row->event.path];
    if (*samples || (*samples = calloc(1, sizeof **samples)))
        samples_add_row(*samples, row);
    else
        spool_count_loss(LOSS_RESOURCES);
}

/* What the chunk does not sum by itself. */
static void add_details(enum table_id table, const char *rows, size_t count)
{
    totals.skips.is_incomplete |=
        !totals.counts_messages && (table == TABLE_MPI || table == TABLE_NCCL);
    bool has_messages = !totals.skips.is_incomplete && (table == TABLE_MPI || table == TABLE_NCCL);
    if (!has_messages && table != TABLE_COUNTERS && table != TABLE_POLLS)
        return;
    for (size_t i = 0; i < count; i++) {
        const struct event *row = (const struct event *)(rows + i * schema[table].row_bytes);
        if (row_is_matched(table, row))
            skips_add(&totals.skips, table, row);
        if (table == TABLE_COUNTERS && row->path < totals.count)
            add_sample((const struct counter_row *)row);
        if (table == TABLE_POLLS && row->path < totals.count) {
            struct sums polls = poll_sums((const struct poll_row *)row);
            sums_add(&totals.sums[row->path], &polls);
        }
    }
}

static bool reserve(size_t paths)
{
    struct sums *sums = reallocarray(totals.sums, paths, sizeof *sums);
    totals.sums = sums ? sums : totals.sums;
    struct samples **samples = reallocarray(totals.samples, paths, sizeof(struct samples *));
    totals.samples = samples ? samples : totals.samples;
    for (; sums && samples && totals.count < paths; totals.count++) {
        sums[totals.count] = NO_SUMS;
        samples[totals.count] = NULL;
    }
    return sums && samples;
}

bool totals_follow(struct chunk *chunk, size_t paths)
{
    bool has_room = paths <= totals.count || reserve(paths);
    chunk->sums = totals.sums;
    chunk->sum_count = totals.count;
    chunk->count_rows = add_details;
    return has_room;
}

void totals_list(int64_t until_ns, void (*take)(enum table_id table, const void *row))
{
    for (size_t path = 1; path < totals.count; path++) {
        const struct sums *sums = &totals.sums[path];
        struct samples samples = totals.samples[path] ? *totals.samples[path] : (struct samples){0};
        if (sums->calls || sums->bytes)
            take(TABLE_TOTALS,
                 &(struct total_row){(uint32_t)path, until_ns, sums->calls, sums->bytes,
                                     sums->time_ns, sums->calls ? sums->min_ns : 0, sums->max_ns,
                                     samples.count, samples.not_finite, samples.sum, samples.min,
                                     samples.max});
    }
    skips_list(&totals.skips, until_ns, take);
}
