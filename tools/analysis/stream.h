/* One table of one rank, row by row in order of time, in bounded memory. The file holds rows nearly
 * in order, so sorting within a window is enough. Times count from the run's start. */
#pragma once

#include "analysis/profile.h"

enum stream_order {
    BY_START,
    BY_LAUNCH, /* for kernels */
};

struct stream {
    struct trace *trace;
    const struct rank_profile *rank;
    enum table_id table;
    enum stream_order order;
    bool has_failed; /* which has been reported */

    struct group *group;
    size_t next_batch;
    GArray *rows;
    size_t next_row, ready_rows;
};

void stream_open(struct stream *stream, struct trace *trace, const struct rank_profile *rank,
                 enum table_id table, enum stream_order order);
void stream_close(struct stream *stream);

/* The next row, good until the one after it is asked for; NULL at the end or on failure. */
const struct event *stream_peek(struct stream *stream);
const struct event *stream_next(struct stream *stream);

/* Of streams whose clocks are comparable, the one whose next row starts first; NULL if none has
 * one. */
struct stream *stream_earliest(struct stream *streams, size_t count);

/* Cuts a copy of the event to the rank's view. False if none of it is inside. */
bool stream_clip(const struct stream *stream, const struct event *event, struct event *part);

/* Whether the event belongs in a list, which unlike statistics takes in frames with counters. */
bool stream_shows(const struct stream *stream, const struct event *event);

/* From a stream of frames, the one that holds `ns`, or NULL. Ask for times in rising order. */
const struct frame_row *frame_at(struct stream *frames, int64_t ns);

static inline struct node *stream_node(const struct stream *stream, const struct event *event)
{
    return stream->rank->nodes->pdata[event->path];
}
