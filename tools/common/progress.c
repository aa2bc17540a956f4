#include "common/progress.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

static int64_t next_ns;
static bool is_shown;

void progress_show(const char *work, double done)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!next_ns)
        next_ns = isatty(STDERR_FILENO) ? now_ns + 300 * NS_PER_MS : INT64_MAX;
    if (now_ns < next_ns)
        return;
    next_ns = now_ns + 100 * NS_PER_MS;
    is_shown = true;
    fprintf(stderr, "\r%s: %s, %.0f%%\033[K", message_prefix, work, 100 * done);
}

void progress_clear(void)
{
    int saved_errno = errno;
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
    errno = saved_errno;
}
