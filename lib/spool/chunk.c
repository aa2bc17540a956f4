#include "spool/chunk.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "spool/planes.h"
#include "spool/shuffle.h"

size_t chunk_max_bytes(void)
{
    size_t most = BLOCK_DATA_BYTES;
    for (int table = 0; table < EVENT_TABLE_COUNT; table++)
        most = MAX(most, chunk_rows(table) * schema[table].row_bytes);
    return most;
}

bool chunk_init(struct chunk *chunk)
{
    *chunk = (struct chunk){.deflater = deflater_new(),
                            .scratch = planes_scratch(chunk_max_bytes()),
                            .planes = malloc(chunk_max_bytes())};
    return chunk->deflater && chunk->scratch && chunk->planes;
}

void chunk_destroy(struct chunk *chunk)
{
    free(chunk->deflater);
    free(chunk->scratch);
    free(chunk->planes);
}

void chunk_begin(struct chunk *chunk, enum table_id table, size_t capacity,
                 const struct timebase *timebase)
{
    chunk->timebase = table_is_in_ticks(table) ? timebase : NULL;
    chunk->table = table;
    chunk->row_bytes = schema[table].row_bytes;
    chunk->capacity = capacity;
    chunk->rows = 0;
}

/* Start and end are converted alike, so events that nest in ticks also nest in nanoseconds. */
NOINLINE static struct timeline convert_slowly(const struct timebase *timebase, struct event *event,
                                               int64_t end_tick)
{
    struct timeline line = {0};
    event->start_ns = timebase_ns(timebase, &line, event->start_ns);
    event->duration_ns = timebase_ns(timebase, &line, end_tick) - event->start_ns;
    return line;
}

static void convert_times(const struct timebase *timebase, char *rows, size_t count,
                          size_t row_bytes)
{
    struct timeline line = {0};
    for (const char *end = rows + count * row_bytes; rows < end; rows += row_bytes) {
        struct event *event = (struct event *)rows;
        int64_t start_tick = event->start_ns;
        /* A thread that moved to another core may have read an end just before its start. */
        int64_t end_tick = MAX(start_tick, event->duration_ns);
        if (unlikely(start_tick < line.from || end_tick >= line.to)) {
            line = convert_slowly(timebase, event, end_tick);
            continue;
        }
        int64_t start_ns = timeline_ns(&line, start_tick);
        event->start_ns = start_ns;
        event->duration_ns = timeline_ns(&line, end_tick) - start_ns;
    }
}

/* Comes before convert_times. Rounding down keeps the mean between the least and the most. */
static void convert_polls(const struct timebase *timebase, struct poll_row *rows, size_t count)
{
    for (struct poll_row *row = rows; row < rows + count; row++) {
        struct timeline line = timebase_line(timebase, row->event.duration_ns);
        line.origin = (struct anchor){0};
        row->min_ns = (uint64_t)timeline_ns(&line, (int64_t)row->min_ns);
        row->max_ns = (uint64_t)timeline_ns(&line, (int64_t)row->max_ns);
        row->total_ns =
            MIN((uint64_t)timeline_ns(&line, (int64_t)row->total_ns), row->calls * row->max_ns);
    }
}

void chunk_add(struct chunk *chunk, const void *rows, size_t count)
{
    /* On a copy: the block must stay as it is until its chunk is in the journal. */
    _Alignas(64) char copy[BLOCK_DATA_BYTES];
    size_t row_bytes = chunk->row_bytes;
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = MIN(count - done, sizeof copy / row_bytes);
        memcpy(copy, (const char *)rows + done * row_bytes, piece * row_bytes);
        if (chunk->table == TABLE_POLLS)
            convert_polls(chunk->timebase, (struct poll_row *)copy, piece);
        if (chunk->timebase)
            convert_times(chunk->timebase, copy, piece, row_bytes);
        if (chunk->count_rows)
            chunk->count_rows(chunk->table, copy, piece);
        shuffle(chunk->planes + chunk->rows, chunk->capacity, copy, piece, row_bytes);
        chunk->rows += piece;
    }
}

size_t chunk_pack(struct chunk *chunk, void *out)
{
    for (size_t plane = 0; plane < chunk->row_bytes; plane++)
        memset(chunk->planes + plane * chunk->capacity + chunk->rows, 0,
               chunk->capacity - chunk->rows);
    return deflate_planes(chunk->deflater, chunk->scratch, chunk->planes, chunk->row_bytes,
                          chunk->capacity, out);
}
