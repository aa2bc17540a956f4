#include "store/publish.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "common/progress.h"
#include "spool/directory.h"
#include "store/convert.h"

/* Without MPI_Init, nothing tells whether the ranks not seen so far are late or will never come. */
#define LATE_RANK_NS (600 * NS_PER_S)

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Renamed first, so that a kill half way leaves nothing that passes for a smaller run. */
static void remove_run(const struct spooled_run *run)
{
    g_autofree char *removed = g_strconcat(run->dir, REMOVED_SUFFIX, NULL);
    if (rename(run->dir, removed) == 0)
        remove_tree(removed);
}

/* What a writer that was killed has left: a run that it was removing, or its draft. */
static void remove_leftovers(const char *directory, const char *draft_prefix)
{
    g_autoptr(GDir) dir = g_dir_open(directory, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (g_str_has_suffix(name, REMOVED_SUFFIX) ||
            (g_str_has_prefix(name, draft_prefix) &&
             kill((pid_t)strtol(name + strlen(draft_prefix), NULL, 10), 0) != 0 && errno == ESRCH))
            remove_tree(path_format((char[PATH_MAX]){0}, "%s/%s", directory, name));
}

/* The first of run.1.h5, run.2.h5, … that is free, or that holds `run`, if one is given. */
static char *numbered_name(const char *output, const struct spooled_run *run)
{
    for (int number = 1;; number++) {
        char name[PATH_MAX];
        g_autofree char *tag = g_strdup_printf("%d", number);
        path_with_tag(name, output, tag);
        if (!g_file_test(name, G_FILE_TEST_EXISTS) ||
            (run && occupant_of(name, run) == OCCUPANT_SAME_RUN))
            return g_strdup(name);
    }
}

static bool move(const char *from, const char *to)
{
    if (rename(from, to) != 0)
        return FAIL("cannot move %s to %s: %m", from, to);
    g_autofree char *parent = g_path_get_dirname(to);
    file_sync(parent);
    return true;
}

static bool put_in_place(const char *draft, const char *output, const struct spooled_run *run,
                         bool is_newest_spool)
{
    enum occupant occupant = occupant_of(output, run);
    if (occupant == OCCUPANT_SAME_RUN || (is_newest_spool && occupant == OCCUPANT_NONE))
        return move(draft, output);
    if (is_newest_spool && occupant == OCCUPANT_OLDER) {
        g_autofree char *aside = numbered_name(output, NULL);
        return move(output, aside) && move(draft, output);
    }
    g_autofree char *name = numbered_name(output, run);
    bool is_new = !g_file_test(name, G_FILE_TEST_EXISTS);
    progress_clear();
    if (is_new)
        message("%s %s, so run %s goes to %s", output,
                occupant == OCCUPANT_FOREIGN ? "is not a kprof trace" : "is for a newer run",
                run->name, name);
    return move(draft, name);
}

static bool is_final(const struct conversion *done)
{
    if (!done->all_are_over || done->ranks_written == 0)
        return false;
    /* The others' spools may be on their own hosts, to be copied together with this one. */
    return done->ranks_written == done->ranks ||
           (!done->sees_part_of_job &&
            (done->started_mpi ||
             (double)clock_ns(CLOCK_REALTIME) - done->last_alive_unix_ns > LATE_RANK_NS));
}

static enum publishing publish_run(const char *output, const char *draft,
                                   const struct spooled_run *run, bool is_newest)
{
    struct conversion done;
    bool ok =
        convert_run(run, draft, RECOVER_AND_TIDY, &done) &&
        (done.ranks_written == 0 || ((file_sync(draft) || FAIL("cannot write %s: %m", draft)) &&
                                     put_in_place(draft, output, run, is_newest)));
    unlink(draft);
    if (ok && is_final(&done))
        remove_run(run);
    return ok ? PUBLISHED : done.is_unreadable ? PUBLISH_UNREADABLE : PUBLISH_UNWRITABLE;
}

enum publishing publish_spool(const char *output, const char *only)
{
    g_autofree char *spool = g_strconcat(output, SPOOL_SUFFIX, NULL);
    g_autofree char *lock_path = g_build_filename(spool, "lock", NULL);
    int lock = file_lock(lock_path);
    if (lock < 0 && (errno == ENOENT || errno == ENOTDIR))
        return PUBLISHED;
    if (lock < 0) {
        message("cannot bring %s up to date from %s: %m", output, spool);
        return PUBLISH_UNWRITABLE;
    }
    g_autofree char *prefix = g_strdup_printf("draft-%s-", g_get_host_name());
    g_autofree char *draft = g_strdup_printf("%s/%s%d.h5", spool, prefix, getpid());
    remove_leftovers(spool, prefix);

    enum publishing result = PUBLISHED;
    g_autoptr(GArray) runs = runs_list(spool);
    for (size_t i = 0; i < runs->len; i++) {
        const struct spooled_run *run = &g_array_index(runs, struct spooled_run, i);
        bool is_newest = i + 1 == runs->len;
        if (only ? !strcmp(run->name, only) : is_newest || !run_is_running(run))
            result = publish_run(output, draft, run, is_newest);
    }
    progress_clear();
    unlink(lock_path);
    rmdir(spool);
    close(lock);
    return result;
}
