/* Gives lines their heads, and writes them to the console and the files. One caller at a time. */
#pragma once

#include <stdint.h>

#include "log/lines.h"

void sinks_add(struct logger *logger, int64_t unix_ns, struct saying saying);
void sinks_flush(void);
