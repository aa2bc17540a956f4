#include "store/publish.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "common/progress.h"
#include "spool/directory.h"
#include "store/drafts.h"
#include "store/parts.h"

/* Without MPI_Init, nothing tells whether the ranks not seen so far are late or will never come. */
#define LATE_RANK_NS (600 * NS_PER_S)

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

static bool put_in_place(const char *draft, const char *output, const struct spooled_run *run,
                         bool is_newest_spool)
{
    enum occupant occupant = occupant_of(output, run);
    if (occupant == OCCUPANT_SAME_RUN || (is_newest_spool && occupant == OCCUPANT_NONE))
        return move_durably(draft, output);
    if (is_newest_spool && occupant == OCCUPANT_OLDER) {
        g_autofree char *aside = numbered_name(output, NULL);
        return move_durably(output, aside) && move_durably(draft, output);
    }
    g_autofree char *name = numbered_name(output, run);
    bool is_new = !g_file_test(name, G_FILE_TEST_EXISTS);
    progress_clear();
    if (is_new)
        message("%s %s, so run %s goes to %s", output,
                occupant == OCCUPANT_FOREIGN ? "is not a kprof trace" : "is for a newer run",
                run->name, name);
    return move_durably(draft, name);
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
                                   const struct spooled_run *run, bool is_newest,
                                   enum renewal renewal)
{
    struct conversion done;
    bool ok = (run->split_ranks ? parts_write_all(output, draft, run, renewal, &done)
                                : convert_run(run, draft, RECOVER_AND_TIDY, &done)) &&
              (done.ranks_written == 0 ||
               (draft_sync(draft) && put_in_place(draft, output, run, is_newest)));
    unlink(draft);
    if (ok && is_final(&done))
        remove_directory(run->dir);
    return ok ? PUBLISHED : done.is_unreadable ? PUBLISH_UNREADABLE : PUBLISH_UNWRITABLE;
}

static enum publishing publish(const char *output, const char *only, enum renewal renewal)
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
    g_autofree char *draft = draft_begin(spool, "draft");

    enum publishing result = PUBLISHED;
    g_autoptr(GArray) runs = runs_list(spool);
    for (size_t i = 0; i < runs->len; i++) {
        const struct spooled_run *run = &g_array_index(runs, struct spooled_run, i);
        bool is_newest = i + 1 == runs->len;
        if (only ? !strcmp(run->name, only) : is_newest || !run_is_running(run))
            result = publish_run(output, draft, run, is_newest, renewal);
    }
    progress_clear();
    unlink(lock_path);
    rmdir(spool);
    close(lock);
    return result;
}

enum publishing publish_spool(const char *output, const char *only)
{
    return publish(output, only, RENEW_UNFINISHED);
}

bool publish_links(const char *output, const char *only)
{
    return publish(output, only, RENEW_MISSING) == PUBLISHED;
}

/* Without the spool's lock, so that all parts can be written at once. */
bool publish_part(const char *output, const char *only, int part)
{
    g_autofree char *spool = g_strconcat(output, SPOOL_SUFFIX, NULL);
    g_autoptr(GArray) runs = runs_list(spool);
    bool ok = true;
    for (size_t i = 0; i < runs->len; i++) {
        const struct spooled_run *run = &g_array_index(runs, struct spooled_run, i);
        if (run->split_ranks && (!only || !strcmp(run->name, only)))
            ok &= parts_write_one(output, run, part);
    }
    progress_clear();
    return ok;
}
