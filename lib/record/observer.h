/* What a source that follows frames and ranges is told, on the thread where each happens. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct observer {
    /* Returns whether the ranges inside this frame are wanted. */
    bool (*frame_begins)(int64_t number, const char *name);
    void (*frame_ends)(void);
    /* `name` lasts for ever. Returns whether the range's end is wanted too. */
    bool (*range_begins)(const char *name);
    void (*range_ends)(void);
};
