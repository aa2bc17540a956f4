#include "base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *message_prefix = "kprof";

void message(const char *format, ...)
{
    int saved_errno = errno;
    char line[2048];
    size_t length = (size_t)snprintf(line, sizeof line, "%s: ", message_prefix);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);

    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ')
            line[length] = '?';
    line[length++] = '\n';
    /* One write, past stdio: ranks' lines stay whole and the application's stream untouched. */
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
        continue;
    errno = saved_errno;
}
