#include "analysis/tiles.h"

#include <assert.h>
#include <glib.h>
#include <string.h>

#include "base/compiler.h"
#include "hdf5_schema/schema.h"
#include "spool/shuffle.h"

#define CHECK_WIDTH(id, number, name, row, ...) \
    static_assert(sizeof(struct row) <= MAX_ROW_BYTES, #name " fits a tile");
EVENT_TABLES(CHECK_WIDTH)

static size_t data_bytes(const struct tiles *tiles)
{
    return (tiles->rows + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS * tiles->varying;
}

static struct tiles *allocate(const struct tiles *head)
{
    struct tiles *tiles = g_malloc(sizeof *tiles + data_bytes(head));
    *tiles = *head;
    return tiles;
}

struct tiles *tiles_new(const char *planes, size_t stride, size_t rows, size_t row_bytes)
{
    struct tiles head = {rows, row_bytes, .varying = 0};
    for (size_t plane = 0, last = row_bytes; plane < row_bytes; plane++) {
        const char *bytes = planes + plane * stride;
        head.values[plane] = *bytes;
        head.planes[memcmp(bytes, bytes + 1, rows - 1) ? head.varying++ : --last] = (uint8_t)plane;
    }
    struct tiles *tiles = allocate(&head);
    char *to = tiles->data;
    size_t row = 0;
    for (; row + TILE_ROWS <= rows; row += TILE_ROWS)
        for (size_t i = 0; i < head.varying; i++, to += TILE_ROWS)
            memcpy(to, planes + head.planes[i] * stride + row, TILE_ROWS);
    for (size_t i = 0; row < rows && i < head.varying; i++, to += TILE_ROWS)
        memcpy(to, planes + head.planes[i] * stride + row, rows - row);
    return tiles;
}

struct tiles *tiles_copy(const struct tiles *tiles, size_t first, size_t rows)
{
    struct tiles head = *tiles;
    head.rows = rows;
    struct tiles *copy = allocate(&head);
    memcpy(copy->data, tiles->data + first * tiles->varying, data_bytes(copy));
    return copy;
}

size_t tiles_unpack(const struct tiles *tiles, size_t first, char *rows)
{
    _Alignas(CACHE_LINE_BYTES) char planes[MAX_ROW_BYTES][TILE_ROWS];
    const size_t varying = tiles->varying;
    const char *from = tiles->data + first * varying;
    for (size_t i = 0; i < varying; i++, from += TILE_ROWS) {
        memcpy(planes[tiles->planes[i]], from, TILE_ROWS);
        for (size_t at = 0; at < TILE_ROWS; at += CACHE_LINE_BYTES)
            __builtin_prefetch(from + varying * TILE_ROWS + at);
    }
    for (size_t i = varying; i < tiles->row_bytes; i++) {
        /* A memset of this size may become `rep stos`, which is slow to start. */
        typedef char bytes16 __attribute__((vector_size(16), may_alias));
        bytes16 *plane = (bytes16 *)planes[tiles->planes[i]];
        const bytes16 value = (bytes16){0} + tiles->values[tiles->planes[i]];
#pragma GCC unroll 16
        for (size_t k = 0; k < TILE_ROWS / sizeof value; k++)
            plane[k] = value;
    }
    size_t count = MIN(TILE_ROWS, tiles->rows - first);
    unshuffle(rows, count, tiles->row_bytes, tiles->row_bytes, *planes, TILE_ROWS);
    return count;
}
