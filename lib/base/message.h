/* The one way in which kprof speaks on standard error. */
#pragma once

#include "base/compiler.h"

/* What every message starts with: "kprof", unless a command sets its own name. */
extern const char *message_prefix;

/* Writes one whole line, whatever the arguments hold. Keeps errno; %m works. */
PRINTF_LIKE(1) void message(const char *format, ...);
