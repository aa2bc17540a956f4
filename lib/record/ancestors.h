/* A child inherits its parent's settings and rank, and must not take its place in the trace. */
#pragma once

#include <stdbool.h>

#include "record/identity.h"

/* Whether an ancestor of this process is recording into `output` with the same identity. */
bool ancestor_has_seat(const char *output, const struct identity *identity);
