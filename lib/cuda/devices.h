/* The `devices` table. The driver may not be called from CUPTI's callbacks, hence the two steps. */
#pragma once

#include <stdint.h>

void devices_note(uint32_t device);

/* Defines those that have been noted since the last call. */
void devices_describe(void);
