/* Work that may hang on storage, and must not hang the caller. */
#pragma once

#include <stdbool.h>

/* Runs `work` on another thread, and returns whether it ended within `seconds`. If it ends after
 * that, `when_late` follows on that thread, unless it is NULL. */
bool patiently(void (*work)(void), int seconds, void (*when_late)(void));
