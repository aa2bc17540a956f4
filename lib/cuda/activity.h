/* CUPTI's activity buffers, from their supply to the rows that they yield. */
#pragma once

#include <stdint.h>

/* Returns NULL, or what went wrong. */
const char *activity_start(void);

/* Kernel records so far, outside graphs. */
uint64_t activity_kernels_seen(void);
