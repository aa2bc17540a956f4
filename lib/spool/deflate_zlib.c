#include "spool/deflate.h"

#include <stdlib.h>
#include <zlib.h>

struct deflater {
    char unused; /* zlib allocates for itself */
};

struct deflater *deflater_new(void)
{
    return malloc(sizeof(struct deflater));
}

size_t deflate_stream(struct deflater *deflater, const void *in, size_t bytes, void *out)
{
    (void)deflater;
    uLongf size = deflate_bound(bytes);
    return compress2(out, &size, in, bytes, Z_BEST_SPEED) == Z_OK ? size : 0;
}

uint32_t checksum(const void *data, size_t bytes)
{
    return (uint32_t)crc32_z(0, data, bytes);
}
