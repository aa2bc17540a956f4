/* What every pass does with a row before it trusts it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/compiler.h"
#include "hdf5_schema/schema.h"

/* NULL for a sound row. The bound on times keeps a start plus a duration from overflowing. */
ALWAYS_INLINE const char *event_damage(const struct event *event, size_t path_count)
{
    if (unlikely(event->path == 0 || event->path >= path_count))
        return "a row's path is not in the table of paths";
    if (unlikely((uint64_t)(event->start_ns | event->duration_ns) >> 62))
        return "a row has an impossible time";
    return NULL;
}

/* Cuts the event to a window. False if none of it is inside. */
ALWAYS_INLINE bool event_clip(struct event *event, int64_t from_ns, int64_t to_ns)
{
    int64_t end_ns = event->start_ns + event->duration_ns;
    if (event->start_ns >= to_ns || (event->start_ns < from_ns && end_ns <= from_ns))
        return false;
    event->start_ns = MAX(event->start_ns, from_ns);
    event->duration_ns = MIN(end_ns, to_ns) - event->start_ns;
    return true;
}
