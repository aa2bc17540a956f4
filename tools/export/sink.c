#include "export/sink.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

struct sink_buffer {
    size_t bytes;
    bool is_last;
    char text[256 << 10];
};

/* False after the last. */
static bool write_next(struct sink *sink)
{
    TEMP_FAILURE_RETRY(sem_wait(&sink->to_write));
    struct sink_buffer *buffer = &sink->buffers[sink->written++ % SINK_BUFFERS];
    bool is_last = buffer->is_last;
    if (!sink->error) {
        if (sink->compressor)
            compressor_write(sink->compressor, buffer->text, buffer->bytes, is_last, sink->out);
        else
            fwrite(buffer->text, 1, buffer->bytes, sink->out);
        sink->error = ferror(sink->out) ? errno : 0;
    }
    sem_post(&sink->to_fill);
    return !is_last;
}

static void *write_all(void *sink)
{
    while (write_next(sink))
        ;
    return NULL;
}

static void start_filling(struct sink *sink)
{
    TEMP_FAILURE_RETRY(sem_wait(&sink->to_fill));
    sink->at = sink->buffers[sink->filled % SINK_BUFFERS].text;
    sink->full = sink->at + sizeof sink->buffers->text - SINK_ROOM_BYTES;
}

static void finish_filling(struct sink *sink, bool is_last)
{
    struct sink_buffer *buffer = &sink->buffers[sink->filled++ % SINK_BUFFERS];
    buffer->bytes = (size_t)(sink->at - buffer->text);
    buffer->is_last = is_last;
    sem_post(&sink->to_write);
    if (!sink->has_writer)
        write_next(sink);
}

void sink_open(struct sink *sink, FILE *out, bool is_gzipped)
{
    *sink = (struct sink){
        .out = out,
        .compressor = is_gzipped ? compressor_new() : NULL,
        .buffers = g_new(struct sink_buffer, SINK_BUFFERS),
    };
    setvbuf(out, NULL, _IONBF, 0);
    sem_init(&sink->to_fill, false, SINK_BUFFERS);
    sem_init(&sink->to_write, false, 0);
    /* A login node may refuse another thread. */
    sink->has_writer = pthread_create(&sink->writer, NULL, write_all, sink) == 0;
    start_filling(sink);
}

void sink_send(struct sink *sink)
{
    finish_filling(sink, false);
    start_filling(sink);
}

void sink_put(struct sink *sink, const char *text, size_t bytes)
{
    for (size_t part; bytes > 0; text += part, bytes -= part) {
        char *at = sink_room(sink);
        part = MIN(bytes, (size_t)(sink->full - at));
        sink->at = mempcpy(at, text, part);
    }
}

void sink_close(struct sink *sink)
{
    finish_filling(sink, true);
    if (sink->has_writer)
        pthread_join(sink->writer, NULL);
    sem_destroy(&sink->to_fill);
    sem_destroy(&sink->to_write);
    g_clear_pointer(&sink->compressor, compressor_free);
    g_free(sink->buffers);
    errno = sink->error;
}
