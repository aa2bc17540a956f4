#include "export/sink.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

enum {
    BUFFER_BYTES = 2 << 20
};

static void start_filling(struct sink *sink, char *buffer)
{
    sink->start = sink->at = buffer;
    sink->full = buffer + BUFFER_BYTES - SINK_ROOM_BYTES;
}

void sink_open(struct sink *sink, FILE *out, bool is_gzipped)
{
    *sink = (struct sink){
        .out = out,
        .compressor = is_gzipped ? compressor_new() : NULL,
        .sent = g_malloc(BUFFER_BYTES),
    };
    start_filling(sink, g_malloc(BUFFER_BYTES));
}

static void *write_sent(void *data)
{
    struct sink *sink = data;
    if (sink->error)
        return NULL;
    if (sink->compressor)
        compressor_write(sink->compressor, sink->sent, sink->sent_bytes, sink->is_last, sink->out);
    else
        fwrite(sink->sent, 1, sink->sent_bytes, sink->out);
    sink->error = ferror(sink->out) ? errno : 0;
    return NULL;
}

/* Waits for the last buffer to be written, and swaps it for the one that was being filled. */
static void swap_buffers(struct sink *sink)
{
    if (sink->is_writing)
        pthread_join(sink->writer, NULL);
    char *spare = sink->sent;
    sink->sent = sink->start;
    sink->sent_bytes = (size_t)(sink->at - sink->start);
    start_filling(sink, spare);
    sink->has_failed = sink->error != 0;
}

void sink_send(struct sink *sink)
{
    swap_buffers(sink);
    /* A login node may refuse another thread. */
    sink->is_writing = pthread_create(&sink->writer, NULL, write_sent, sink) == 0;
    if (!sink->is_writing)
        write_sent(sink);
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
    swap_buffers(sink);
    sink->is_last = true;
    write_sent(sink);
    g_clear_pointer(&sink->compressor, compressor_free);
    g_free(sink->start);
    g_free(sink->sent);
    errno = sink->error;
}
