#include "analysis/stream.h"

#include "analysis/events.h"
#include "analysis/view.h"

/* A row may stand this many places later than it should. */
enum {
    WINDOW_ROWS = 32768
};

void stream_open(struct stream *stream, struct trace *trace, const struct rank_profile *rank,
                 enum table_id table, enum stream_order order)
{
    *stream = (struct stream){
        .trace = trace,
        .rank = rank,
        .table = table,
        .order = order,
        .rows = g_array_new(false, false, (unsigned)schema[table].row_bytes),
    };
    if (rank->has_events[table])
        stream->has_failed = !(stream->group = group_open(trace, rank->process.rank));
}

void stream_close(struct stream *stream)
{
    g_clear_pointer(&stream->group, group_close);
    g_clear_pointer(&stream->rows, g_array_unref);
}

static struct event *row_at(const struct stream *stream, size_t index)
{
    return (struct event *)(stream->rows->data + index * schema[stream->table].row_bytes);
}

static int by_start(const void *left, const void *right)
{
    int64_t a = ((const struct event *)left)->start_ns;
    int64_t b = ((const struct event *)right)->start_ns;
    return (a > b) - (a < b);
}

static int by_launch(const void *left, const void *right)
{
    const struct kernel_row *a = left;
    const struct kernel_row *b = right;
    int64_t lead = (int64_t)((uint64_t)launch_ns(&a->event, a->queue_ns) -
                             (uint64_t)launch_ns(&b->event, b->queue_ns));
    return lead ? (lead > 0) - (lead < 0) : by_start(left, right);
}

static const char *add_batch(struct stream *stream, struct batch *batch)
{
    if (!batch_decode(batch))
        return "a chunk does not decompress";
    size_t first = stream->rows->len;
    g_array_set_size(stream->rows, (unsigned)(first + batch->rows));
    batch_rows(batch, 0, batch->rows, batch->row_bytes, row_at(stream, first));
    for (size_t i = first; i < stream->rows->len; i++) {
        const char *damage = event_damage(row_at(stream, i), stream->rank->nodes->len);
        if (damage)
            return damage;
        row_at(stream, i)->start_ns -= stream->rank->origin_ns;
    }
    return NULL;
}

static void sort(struct stream *stream)
{
    GCompareFunc compare = stream->order == BY_LAUNCH ? by_launch : by_start;
    for (size_t i = 1; i < stream->rows->len; i++)
        if (compare(row_at(stream, i - 1), row_at(stream, i)) > 0) {
            g_array_sort(stream->rows, compare);
            return;
        }
}

static void refill(struct stream *stream)
{
    g_array_remove_range(stream->rows, 0, (unsigned)stream->next_row);
    struct batch batch = {0};
    size_t batches = group_batches(stream->group, stream->table);
    while (!stream->has_failed && stream->next_batch < batches &&
           stream->rows->len < 2 * WINDOW_ROWS) {
        stream->has_failed =
            !group_fetch(stream->group, stream->table, stream->next_batch++, &batch);
        const char *damage = stream->has_failed ? NULL : add_batch(stream, &batch);
        if (damage)
            stream->has_failed =
                !trace_damaged(stream->trace, stream->rank->process.rank, stream->table, damage);
    }
    batch_destroy(&batch);
    sort(stream);
    if (stream->next_batch == batches || stream->has_failed)
        g_clear_pointer(&stream->group, group_close);
    stream->next_row = 0;
    stream->ready_rows =
        stream->has_failed ? 0 : stream->rows->len - (stream->group ? WINDOW_ROWS : 0);
}

const struct event *stream_peek(struct stream *stream)
{
    if (stream->next_row == stream->ready_rows && stream->group)
        refill(stream);
    return stream->next_row < stream->ready_rows ? row_at(stream, stream->next_row) : NULL;
}

const struct event *stream_next(struct stream *stream)
{
    const struct event *event = stream_peek(stream);
    stream->next_row += event != NULL;
    return event;
}

struct stream *stream_earliest(struct stream *streams, size_t count)
{
    struct stream *earliest = NULL;
    int64_t start_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = stream_peek(&streams[i]);
        if (event && event->start_ns < start_ns) {
            earliest = &streams[i];
            start_ns = event->start_ns;
        }
    }
    return earliest;
}

bool stream_clip(const struct stream *stream, const struct event *event, struct event *part)
{
    *part = *event;
    return view_clip(&stream->rank->view, stream->table, event, part);
}

bool stream_shows(const struct stream *stream, const struct event *event)
{
    struct view listed = stream->rank->view;
    listed.untimed = listed.unrecorded;
    struct event part = *event;
    return view_clip(&listed, stream->table, event, &part);
}

const struct frame_row *frame_at(struct stream *frames, int64_t ns)
{
    const struct event *frame;
    while ((frame = stream_peek(frames)) && frame->start_ns + frame->duration_ns < ns)
        stream_next(frames);
    return frame && frame->start_ns <= ns ? (const struct frame_row *)frame : NULL;
}
