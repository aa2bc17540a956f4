/* Rows of a table at rest, in under half their size. Most planes of a batch hold one value, and are
 * kept as that; the others are cut into tiles, which are turned into rows when their turn comes. So
 * whole rows never leave the first-level cache. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    TILE_ROWS = 128,
    MAX_ROW_BYTES = 96,
};

/* One allocation, for g_free. */
struct tiles {
    size_t rows, row_bytes;
    size_t varying;                /* how many planes a tile has */
    uint8_t planes[MAX_ROW_BYTES]; /* their numbers, and then those of the others */
    uint8_t values[MAX_ROW_BYTES]; /* of the others, by number */
    char data[];
};

/* From planes that start `stride` bytes apart. */
struct tiles *tiles_new(const char *planes, size_t stride, size_t rows, size_t row_bytes);

/* `first` is a multiple of TILE_ROWS, here and below. */
struct tiles *tiles_copy(const struct tiles *tiles, size_t first, size_t rows);

/* Writes the rows of one tile, and returns how many it has. */
size_t tiles_unpack(const struct tiles *tiles, size_t first, char *rows);
