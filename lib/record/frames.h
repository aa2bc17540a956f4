/* The process's frames: the iterations of its main loop. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

extern INTERNAL _Atomic int64_t frame_edge_tick;

/* Whether no frame has begun or ended since `tick`. */
ALWAYS_INLINE bool frames_unchanged_since(int64_t tick)
{
    return tick >= atomic_load_explicit(&frame_edge_tick, memory_order_relaxed);
}

/* Ends the open frame, if any. */
void frames_end(void);

/* The same at exit, where it also notes it if the wanted frames never came. */
void frames_finish(void);
