/* The return addresses further out than a call site, for ASYNC_TRACE_CALLERS. */
#pragma once

#include <stdint.h>

#include "base/settings.h"

/* The site, then its callers, ending early with NULL. Equal stacks have one address. */
struct callers {
    const void *addresses[1 + MAX_CALLERS];
};

/* Unwinds the calling thread, on which `site` is a return address. NULL without memory. */
const struct callers *callers_of(const void *site, unsigned levels);

/* Journals those of a new row of `paths`. One caller at a time. */
void callers_define(const struct callers *callers, uint32_t path);
