/* One gzip stream, from ISA-L where the build has it and from zlib elsewhere. It is a single
 * member, since browsers read no further. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct compressor *compressor_new(void);
void compressor_free(struct compressor *compressor);

/* An error is left on `out`. */
void compressor_write(struct compressor *compressor, char *data, size_t bytes, bool is_last,
                      FILE *out);
