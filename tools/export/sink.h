/* Takes text faster than stdio does: one buffer fills while another thread compresses and writes
 * the last. */
#pragma once

#include <pthread.h>

#include "base/compiler.h"
#include "export/compressor.h"

enum {
    SINK_ROOM_BYTES = 1024
};

struct sink {
    char *start, *at, *full; /* the buffer being filled */
    bool has_failed;         /* the error is left on the stream */

    FILE *out;
    struct compressor *compressor; /* NULL for plain text */
    char *sent;
    size_t sent_bytes;
    bool is_last, is_writing;
    int error;
    pthread_t writer;
};

void sink_open(struct sink *sink, FILE *out, bool is_gzipped);

/* Leaves errno as a failed write set it. */
void sink_close(struct sink *sink);

void sink_send(struct sink *sink);
void sink_put(struct sink *sink, const char *text, size_t bytes);

/* Where up to SINK_ROOM_BYTES may be written. The writer then moves `at`. */
ALWAYS_INLINE char *sink_room(struct sink *sink)
{
    if (unlikely(sink->at >= sink->full))
        sink_send(sink);
    return sink->at;
}
