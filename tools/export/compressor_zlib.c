#include "export/compressor.h"

#include <glib.h>
#include <zlib.h>

enum {
    WITH_GZIP_HEADER = 16,
    MEMORY_LEVEL = 8,
};

struct compressor {
    z_stream stream;
    Bytef packed[1 << 18];
};

struct compressor *compressor_new(void)
{
    struct compressor *compressor = g_new0(struct compressor, 1);
    if (deflateInit2(&compressor->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("no memory for zlib");
    return compressor;
}

void compressor_free(struct compressor *compressor)
{
    deflateEnd(&compressor->stream);
    g_free(compressor);
}

void compressor_write(struct compressor *compressor, char *data, size_t bytes, bool is_last,
                      FILE *out)
{
    z_stream *stream = &compressor->stream;
    stream->next_in = (Bytef *)data;
    stream->avail_in = (uInt)bytes;
    do {
        stream->next_out = compressor->packed;
        stream->avail_out = sizeof compressor->packed;
        deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH);
        fwrite(compressor->packed, 1, sizeof compressor->packed - stream->avail_out, out);
    } while (stream->avail_out == 0);
}
