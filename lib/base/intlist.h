/* Lists of ranks or CPUs as short text: "0-3,8-16:4,1". */
#pragma once

#include <stddef.h>

/* Keeps the order given. Returns text for the caller to free, or NULL without memory. */
char *intlist_format(const int *values, size_t count);

/* For sorting an array of int. */
static inline int int_compare(const void *left, const void *right)
{
    return (*(const int *)left > *(const int *)right) - (*(const int *)left < *(const int *)right);
}
