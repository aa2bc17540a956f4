#include "spool/shuffle.h"

#include <string.h>

#include "base/compiler.h"

/* The compiler's own vectors, which become SSE2 or NEON. */
typedef unsigned char bytes16 __attribute__((vector_size(16)));

#ifdef __clang__
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define PICK(a, b, ...) __builtin_shuffle(a, b, (bytes16){__VA_ARGS__})
#endif

ALWAYS_INLINE void interleave(bytes16 *to, const bytes16 *from)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) {
        bytes16 a = from[i];
        bytes16 b = from[i + 8];
        to[2 * i] = PICK(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        to[2 * i + 1] = PICK(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
}

/* Transposes 16 by 16 bytes: four perfect shuffles swap the two halves of each byte's index. */
ALWAYS_INLINE void transpose(char *to, size_t to_stride, const char *from, size_t from_stride)
{
    bytes16 a[16];
    bytes16 b[16];
#pragma GCC unroll 16
    for (size_t i = 0; i < 16; i++)
        memcpy(&a[i], from + i * from_stride, 16);
    interleave(b, a);
    interleave(a, b);
    interleave(b, a);
    interleave(a, b);
#pragma GCC unroll 16
    for (size_t i = 0; i < 16; i++)
        memcpy(to + i * to_stride, &a[i], 16);
}

/* A last window that would pass the row's end overlaps the one before. */
static size_t window_start(size_t byte, size_t row_bytes)
{
    return byte + 16 <= row_bytes ? byte : row_bytes - 16;
}

void shuffle(char *planes, size_t stride, const char *rows, size_t count, size_t row_bytes)
{
    size_t whole = count / 16 * 16;
    for (size_t byte = 0; byte < row_bytes; byte += 16) {
        size_t at = window_start(byte, row_bytes);
        for (size_t row = 0; row < whole; row += 16)
            transpose(planes + at * stride + row, stride, rows + row * row_bytes + at, row_bytes);
    }
    for (size_t row = whole; row < count; row++)
        for (size_t byte = 0; byte < row_bytes; byte++)
            planes[byte * stride + row] = rows[row * row_bytes + byte];
}

void unshuffle(char *rows, size_t count, size_t row_bytes, size_t wanted_bytes, const char *planes,
               size_t stride)
{
    size_t whole = count / 16 * 16;
    for (size_t byte = 0; byte < wanted_bytes; byte += 16) {
        size_t at = window_start(byte, row_bytes);
        for (size_t row = 0; row < whole; row += 16)
            transpose(rows + row * row_bytes + at, row_bytes, planes + at * stride + row, stride);
    }
    for (size_t row = whole; row < count; row++)
        for (size_t byte = 0; byte < wanted_bytes; byte++)
            rows[row * row_bytes + byte] = planes[byte * stride + row];
}
