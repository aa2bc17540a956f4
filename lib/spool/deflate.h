/* Compression and checksums, from ISA-L where the build has it and from zlib elsewhere. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Room that is always enough for the stream of `bytes` bytes. */
static inline size_t deflate_bound(size_t bytes)
{
    return bytes + bytes / 8 + 1024;
}

/* Working memory for one deflate_stream at a time. Release it with free. */
struct deflater *deflater_new(void);

/* Writes a zlib stream into deflate_bound(bytes) bytes at `out`. Returns its size, 0 on failure. */
size_t deflate_stream(struct deflater *deflater, const void *in, size_t bytes, void *out);

/* CRC-32, as in gzip. */
uint32_t checksum(const void *data, size_t bytes);
