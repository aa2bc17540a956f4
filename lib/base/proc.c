#include "base/proc.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"

/* In a container, /proc may number processes otherwise than getpid does. */
char *proc_path(pid_t pid, const char *name, char path[PATH_MAX])
{
    return pid == getpid() ? path_format(path, "/proc/self/%s", name)
                           : path_format(path, "/proc/%d/%s", pid, name);
}

static size_t read_entry(pid_t pid, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    return file_read(proc_path(pid, name, path), text, size);
}

int64_t proc_status(pid_t pid, const char *key)
{
    char status[4096];
    char wanted[64];
    read_entry(pid, "status", status, sizeof status);
    int length = snprintf(wanted, sizeof wanted, "\n%s:", key);
    const char *line = strstr(status, wanted);
    return line ? strtoll(line + length, NULL, 10) : 0;
}

int64_t proc_stat(pid_t pid, enum stat_field field)
{
    char stat[1024];
    read_entry(pid, "stat", stat, sizeof stat);
    /* The second field is the program's name, in parentheses, and may hold anything. */
    const char *at = strrchr(stat, ')');
    for (unsigned i = 2; at && i < field; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoll(at, NULL, 10) : 0;
}

char *proc_command(pid_t pid, char *text, size_t size)
{
    size_t length = read_entry(pid, "cmdline", text, size);
    for (size_t i = 0; i + 1 < length; i++)
        if (!text[i])
            text[i] = ' ';
    return text;
}

/* The process's sums keep what its ended threads used. */
bool proc_had_other_threads(void)
{
    struct rusage all = {0};
    struct rusage own = {0};
    return getrusage(RUSAGE_SELF, &all) == 0 && getrusage(RUSAGE_THREAD, &own) == 0 &&
           all.ru_minflt > own.ru_minflt;
}

char *proc_token(char token[PROC_TOKEN_BYTES])
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    snprintf(token, PROC_TOKEN_BYTES, "%s %d %" PRId64, host, getpid(),
             proc_stat(getpid(), STAT_START_TIME));
    return token;
}
