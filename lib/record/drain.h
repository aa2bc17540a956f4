/* The background thread: compresses full blocks into the journal, and keeps the pulse. */
#pragma once

#include <stdbool.h>

bool drain_start(void);

/* What has not been journaled stays in the blocks, where the writer finds it. */
void drain_stop(void);
