#include "record/ancestors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "spool/directory.h"

static long parent_of(long pid)
{
    char path[PATH_MAX];
    char status[1024];
    file_read(path_format(path, "/proc/%ld/status", pid), status, sizeof status);
    const char *line = strstr(status, "\nPPid:");
    return line ? strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

static bool has_mapped(long pid, const char *run, const char *file)
{
    char path[PATH_MAX];
    FILE *maps = fopen(path_format(path, "/proc/%ld/maps", pid), "re");
    char *line = NULL;
    size_t size = 0;
    bool is_found = false;
    while (maps && !is_found && getline(&line, &size, maps) > 0)
        is_found = strstr(line, run) && strstr(line, file);
    free(line);
    if (maps)
        fclose(maps);
    return is_found;
}

bool ancestor_has_seat(const char *output, const struct identity *identity)
{
    char run[PATH_MAX];
    char file[PATH_MAX];
    /* Without a launcher each process has an id of its own, so any run of that output counts. */
    const char *name = strrchr(output, '/');
    if (identity->is_alone)
        path_format(run, "%s" SPOOL_SUFFIX "/", name ? name : output);
    else
        path_format(run, "%s" SPOOL_SUFFIX "/%016" PRIx64 ".", name ? name : output, identity->run);
    path_format(file, "/%d" BLOCKS_SUFFIX "\n", identity->rank);
    for (long pid = getppid(); pid > 0; pid = parent_of(pid))
        if (has_mapped(pid, run, file))
            return true;
    return false;
}
