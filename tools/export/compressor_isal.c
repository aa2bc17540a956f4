#include "export/compressor.h"

#include <glib.h>
#include <isa-l/igzip_lib.h>

struct compressor {
    struct isal_zstream stream;
    uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT];
    uint8_t packed[1 << 18];
};

struct compressor *compressor_new(void)
{
    struct compressor *compressor = g_new0(struct compressor, 1);
    struct isal_zstream *stream = &compressor->stream;
    isal_deflate_init(stream);
    stream->level = 1;
    stream->level_buf = compressor->level_buffer;
    stream->level_buf_size = sizeof compressor->level_buffer;
    stream->gzip_flag = IGZIP_GZIP;
    return compressor;
}

void compressor_free(struct compressor *compressor)
{
    g_free(compressor);
}

void compressor_write(struct compressor *compressor, char *data, size_t bytes, bool is_last,
                      FILE *out)
{
    struct isal_zstream *stream = &compressor->stream;
    stream->next_in = (uint8_t *)data;
    stream->avail_in = (uint32_t)bytes;
    stream->end_of_stream = is_last;
    while (is_last ? stream->internal_state.state != ZSTATE_END : stream->avail_in > 0) {
        stream->next_out = compressor->packed;
        stream->avail_out = sizeof compressor->packed;
        if (isal_deflate(stream) != COMP_OK)
            g_error("ISA-L refuses its own settings");
        fwrite(compressor->packed, 1, sizeof compressor->packed - stream->avail_out, out);
    }
}
