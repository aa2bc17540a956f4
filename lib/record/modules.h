/* Turns an address into a file and an offset that still mean something after the run. */
#pragma once

#include <stdint.h>

/* Returns the row in `modules`, 0 if there is none. One caller at a time. */
uint32_t module_locate(const void *address, uint64_t *offset);
