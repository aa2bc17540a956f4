/* All the events of one rank, cut to the window, in order of start and outermost first, each with
 * the lane that it is drawn in. Memory does not grow with their number. */
#pragma once

#include "export/job.h"
#include "export/lanes.h"

struct item {
    enum table_id table;
    bool has_own_start, has_own_end; /* and not the window's */
    bool is_polling;                 /* it stands for several calls */
    const struct entry *entry;
    struct lane *lane;
    int64_t start_ns, end_ns;

    /* The event's row and then its EXTRA rows, each of its table's type. */
    const struct event *rows;
    size_t row_count;
    const struct nccl_row *nccl; /* a range's payload, or NULL */

    struct lane *launcher; /* of GPU work whose launch is shown; else NULL */
    int64_t launch_ns;
};

struct timeline;
typedef bool timeline_reader(void *data, const struct rank_profile *rank,
                             struct timeline *timeline);

/* Hands over each rank's timeline in turn. False if `read` says so, or after reporting damage. */
bool timelines_read(const struct job *job, timeline_reader *read, void *data);

/* Good until the next call; NULL at the end. */
const struct item *timeline_next(struct timeline *timeline);

/* The lanes so far, by index. */
GPtrArray *timeline_lanes(struct timeline *timeline);

/* The caller frees these. */
char *timeline_lane_name(const struct timeline *timeline, const struct lane *lane);
char *item_name(const struct item *item);
char *item_log_text(const struct item *item);

/* Items have one name if they have one index. */
static inline size_t item_name_index(const struct item *item)
{
    return 2 * item->entry->index + item->is_polling;
}

static inline size_t item_name_count(const struct job *job)
{
    return 2 * (size_t)job->report->profile->entries->len;
}

static inline bool item_is_instant(const struct item *item)
{
    return item->table == TABLE_MARKS || item->table == TABLE_COUNTERS || item->table == TABLE_LOG;
}
