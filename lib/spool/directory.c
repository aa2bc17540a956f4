#include "spool/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

/* A directory can vanish between two steps, when a writer or another rank tidies up. */
enum {
    ATTEMPTS = 100
};

char *seat_file(const struct seat *seat, const char *suffix, char path[PATH_MAX])
{
    return path_format(path, "%s/%d%s", seat->run_dir, seat->rank, suffix);
}

static char *marker_file(const struct seat *seat, char path[PATH_MAX])
{
    return path_format(path, "%s/live/%d", seat->run_dir, seat->rank);
}

static bool create(const char *path, int flags)
{
    if (!path_make_parents(path))
        return false;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    return fd >= 0 && close(fd) == 0;
}

static void seat_in_generation(struct seat *seat, const char *output, uint64_t id, long generation)
{
    path_format(seat->run_dir, "%s" SPOOL_SUFFIX "/%016" PRIx64 ".%ld", output, id, generation);
}

/* Counting up from 0 would not do: when one launch runs two programs in turn, the first one's
 * generation goes while faster ranks already sit in the second. */
static long choose_generation(struct seat *seat, const char *output, uint64_t id)
{
    char path[PATH_MAX];
    long oldest_free = LONG_MAX;
    long next = 0;
    DIR *spool = opendir(path_format(path, "%s" SPOOL_SUFFIX, output));
    for (const struct dirent *entry; spool && (entry = readdir(spool));) {
        char *end;
        if (strtoull(entry->d_name, &end, 16) != id || *end != '.')
            continue;
        long generation = strtol(end + 1, &end, 10);
        if (*end)
            continue;
        next = MAX(next, generation + 1);
        seat_in_generation(seat, output, id, generation);
        if (access(seat_file(seat, JOURNAL_SUFFIX, path), F_OK) != 0)
            oldest_free = MIN(oldest_free, generation);
    }
    if (spool)
        closedir(spool);
    return MIN(oldest_free, next);
}

bool seat_claim(struct seat *seat, const char *output, uint64_t id, int rank)
{
    char path[PATH_MAX];
    seat->rank = rank;
    for (int attempt = 0;; attempt++) {
        seat_in_generation(seat, output, id, choose_generation(seat, output, id));
        if (create(seat_file(seat, JOURNAL_SUFFIX, path), O_EXCL))
            break;
        if (attempt == ATTEMPTS || (errno != EEXIST && errno != ENOENT))
            return false;
    }
    run_started_ns(seat->run_dir);
    for (int attempt = 0; !create(marker_file(seat, path), 0); attempt++)
        if (attempt == ATTEMPTS || errno != ENOENT)
            return false;
    return true;
}

bool seat_leave(const struct seat *seat)
{
    char path[PATH_MAX];
    unlink(marker_file(seat, path));
    return rmdir(path_format(path, "%s/live", seat->run_dir)) == 0;
}

static bool run_has_ranks(const char *run_dir)
{
    bool found = false;
    DIR *run = opendir(run_dir);
    for (const struct dirent *entry; run && !found && (entry = readdir(run));)
        found = strstr(entry->d_name, JOURNAL_SUFFIX);
    if (run)
        closedir(run);
    return found;
}

void seat_abandon(const struct seat *seat)
{
    char path[PATH_MAX];
    unlink(seat_file(seat, BLOCKS_SUFFIX, path));
    unlink(seat_file(seat, JOURNAL_SUFFIX, path));
    if (!seat_leave(seat) || run_has_ranks(seat->run_dir))
        return;
    unlink(path_format(path, "%s/started", seat->run_dir));
    unlink(path_format(path, "%s/flush", seat->run_dir));
    rmdir(path_format(path, "%s", seat->run_dir));
    *strrchr(path, '/') = '\0';
    rmdir(path);
}

bool seat_move(const struct seat *from, const struct seat *to)
{
    char old[PATH_MAX];
    char new[PATH_MAX];
    if (rename(seat_file(from, BLOCKS_SUFFIX, old), seat_file(to, BLOCKS_SUFFIX, new)) != 0 ||
        rename(seat_file(from, JOURNAL_SUFFIX, old), seat_file(to, JOURNAL_SUFFIX, new)) != 0)
        return false;
    seat_abandon(from);
    return true;
}

int64_t run_started_ns(const char *run_dir)
{
    char path[PATH_MAX];
    char text[32];
    int fd = open(path_format(path, "%s/started", run_dir), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  0666);
    if (fd >= 0) {
        int length = snprintf(text, sizeof text, "%" PRId64 "\n", clock_ns(CLOCK_REALTIME));
        file_write_at(fd, text, (size_t)length, 0);
        close(fd);
    }
    struct stat status;
    if (file_read(path, text, sizeof text) || stat(path, &status) != 0)
        return strtoll(text, NULL, 10);
    /* Its maker was killed, or the disk was full. */
    return status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
}

bool run_claim(const char *run_dir, const char *name)
{
    char path[PATH_MAX];
    return create(path_format(path, "%s/claims/%s", run_dir, name), O_EXCL);
}
