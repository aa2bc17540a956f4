#include "analysis/loading.h"

#include <string.h>

#include "analysis/events.h"

enum {
    MAX_STARTED = 192,
    PIECE_ROWS = 64, /* checked while they are in the first-level cache */
};

struct item {
    int64_t ns;
    const struct event *row;
};

ALWAYS_INLINE bool precedes(struct ordering by, const struct item *a, const struct item *b)
{
    return likely(a->ns != b->ns) ? a->ns < b->ns : ordering_break_tie(by, a->row, b->row) < 0;
}

/* A merge sort that moves only what overlaps, so rows that are nearly in order take linear time. */
static void sort_items(struct ordering by, struct item *items, size_t count, struct item *spare)
{
    for (size_t width = 1; width < count; width *= 2)
        for (size_t middle = width; middle < count; middle += 2 * width) {
            struct item *right = items + middle;
            const struct item *end = items + MIN(middle + width, count);
            struct item *to = right;
            struct item *left = spare + width;
            while (left > spare && precedes(by, right, to - 1))
                *--left = *--to;
            while (left < spare + width)
                *to++ = right < end && precedes(by, right, left) ? *right++ : *left++;
        }
}

static void sort_rows(struct loading *loading)
{
    const size_t count = loading->batch.rows;
    const size_t row_bytes = loading->batch.row_bytes;
    g_autofree struct item *items = g_new(struct item, 2 * count);
    for (size_t i = 0; i < count; i++) {
        const struct event *row = (const struct event *)(loading->rows + i * row_bytes);
        items[i] = (struct item){ordering_ns(loading->by, row), row};
    }
    sort_items(loading->by, items, count, items + count);
    char *sorted = loading->batch.data;
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + i * row_bytes, items[i].row, row_bytes);
    loading->batch.data = loading->rows;
    loading->rows = sorted;
}

/* Counts their times from the run's start, and notes where they are out of order. Returns NULL, or
 * how they are damaged. Inlined apart for MPI's rows. */
ALWAYS_INLINE const char *take_rows(const struct loading *loading, struct ordering by,
                                    size_t row_bytes, char *rows, size_t count, bool *is_sorted)
{
    const size_t paths = loading->rank->nodes->len;
    const int64_t origin_ns = loading->rank->origin_ns;
    const struct event *before = (const void *)(rows == loading->rows ? rows : rows - row_bytes);
    struct item last = {rows == loading->rows ? INT64_MIN : ordering_ns(by, before), before};
    for (char *at = rows; at < rows + count * row_bytes; at += row_bytes) {
        struct event *row = (struct event *)at;
        const char *damage = event_damage(row, paths);
        if (unlikely(damage))
            return damage;
        row->start_ns -= origin_ns;
        if (unlikely((uint64_t)(row->start_ns | row->duration_ns) > TIME_LIMIT_NS)) {
            row->start_ns = held_in_limit(row->start_ns);
            row->duration_ns = held_in_limit(row->duration_ns);
        }
        struct item item = {ordering_ns(by, row), row};
        if (unlikely(precedes(by, &item, &last)))
            *is_sorted = false;
        last = item;
    }
    return NULL;
}

static const char *unpack(struct loading *loading)
{
    const struct batch *batch = &loading->batch;
    if (!batch_decode(&loading->batch))
        return "a chunk does not decompress";
    const size_t row_bytes = batch->row_bytes;
    const char *damage = NULL;
    bool is_sorted = true;
    for (size_t first = 0; !damage && first < batch->rows; first += PIECE_ROWS) {
        size_t count = MIN(PIECE_ROWS, batch->rows - first);
        char *rows = loading->rows + first * row_bytes;
        for (size_t at = 0; at < count * row_bytes; at += CACHE_LINE_BYTES)
            prefetch_for_writing(rows + count * row_bytes + at);
        batch_rows(batch, first, count, row_bytes, rows);
        damage = loading->by.table == TABLE_MPI
                     ? take_rows(loading, (struct ordering){TABLE_MPI, BY_START},
                                 sizeof(struct mpi_row), rows, count, &is_sorted)
                     : take_rows(loading, loading->by, row_bytes, rows, count, &is_sorted);
    }
    if (!damage && !is_sorted)
        sort_rows(loading);
    return damage;
}

static void load(struct chore *chore)
{
    struct loading *loading = (struct loading *)chore;
    loading->rows = g_malloc_n(loading->batch.rows, loading->batch.row_bytes);
    loading->damage = unpack(loading);
    batch_destroy(&loading->batch);
}

static _Atomic unsigned started;

bool loading_has_room(void)
{
    return started < MAX_STARTED && chores_are_wanted();
}

void loading_start(struct loading *loading)
{
    started++;
    loading->is_started = true;
    loading->chore.run = load;
    chore_start(&loading->chore);
}

void loading_finish(struct loading *loading)
{
    if (!loading->is_started) {
        load(&loading->chore);
        return;
    }
    chore_finish(&loading->chore);
    started--;
}
