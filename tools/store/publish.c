#include "store/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/intlist.h"
#include "common/progress.h"
#include "spool/directory.h"
#include "store/convert.h"
#include "store/journal_reader.h"
#include "store/trace.h"

#define REMOVED_SUFFIX ".removed"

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

static GArray *list_ranks(const char *run_dir)
{
    GArray *ranks = g_array_new(false, false, sizeof(int));
    g_autoptr(GDir) dir = g_dir_open(run_dir, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        char *end;
        long rank = strtol(name, &end, 10);
        if (g_ascii_isdigit(*name) && rank < MAX_RANKS && !strcmp(end, JOURNAL_SUFFIX))
            g_array_append_vals(ranks, &(int){(int)rank}, 1);
    }
    g_array_sort(ranks, int_compare);
    return ranks;
}

static void clear_run(void *data)
{
    struct spooled_run *run = data;
    g_free(run->dir);
    g_array_unref(run->ranks);
}

static int by_start(const void *left, const void *right)
{
    const struct spooled_run *a = left;
    const struct spooled_run *b = right;
    return (a->started_ns > b->started_ns) - (a->started_ns < b->started_ns);
}

/* Oldest first. */
static GArray *list_runs(const char *spool)
{
    GArray *runs = g_array_new(false, false, sizeof(struct spooled_run));
    g_array_set_clear_func(runs, clear_run);
    g_autoptr(GDir) dir = g_dir_open(spool, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        struct spooled_run run = {.dir = g_build_filename(spool, name, NULL)};
        if (g_str_has_suffix(name, REMOVED_SUFFIX))
            remove_tree(run.dir);
        run.name = strrchr(run.dir, '/') + 1;
        run.ranks = list_ranks(run.dir);
        if (run.ranks->len == 0) {
            clear_run(&run);
            continue;
        }
        run.started_ns = run_started_ns(run.dir);
        g_array_append_val(runs, run);
    }
    g_array_sort(runs, by_start);
    return runs;
}

static bool is_running(const struct spooled_run *run)
{
    bool is_alive = false;
    for (size_t i = 0; i < run->ranks->len && !is_alive; i++) {
        char path[PATH_MAX];
        path_format(path, "%s/%d" JOURNAL_SUFFIX, run->dir, g_array_index(run->ranks, int, i));
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        is_alive = journal_owner(fd) == OWNER_ALIVE;
        close(fd);
    }
    return is_alive;
}

enum occupant {
    OCCUPANT_NONE,
    OCCUPANT_SAME_RUN,
    OCCUPANT_OLDER, /* or unreadable */
    OCCUPANT_NEWER,
    OCCUPANT_FOREIGN, /* perhaps the application's own */
};

static enum occupant occupant_of(const char *path, const struct spooled_run *run)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return OCCUPANT_NONE;
    struct trace_label label;
    switch (trace_read_label(path, &label)) {
    case LABEL_UNREADABLE:
        return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? OCCUPANT_OLDER : OCCUPANT_FOREIGN;
    case LABEL_FOREIGN:
        return OCCUPANT_FOREIGN;
    case LABEL_READ:
        break;
    }
    if (label.start_unix_ns == run->started_ns && !strcmp(label.run_id, run->name))
        return OCCUPANT_SAME_RUN;
    return label.start_unix_ns > run->started_ns ? OCCUPANT_NEWER : OCCUPANT_OLDER;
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
    int fd = open(parent, O_RDONLY | O_CLOEXEC);
    fsync(fd);
    close(fd);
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
    return done->all_are_over &&
           ((done->ranks_written > 0 && done->ranks_written == done->ranks) || done->started_mpi ||
            (done->ranks_written > 0 &&
             clock_ns(CLOCK_REALTIME) - done->last_alive_unix_ns > LATE_RANK_NS));
}

static bool publish_run(const char *output, const struct spooled_run *run, bool is_newest)
{
    g_autofree char *draft =
        g_strdup_printf("%s/draft-%s-%d.h5", run->dir, g_get_host_name(), getpid());
    struct conversion done;
    bool ok = convert_run(run, draft, &done) &&
              (done.ranks_written == 0 || put_in_place(draft, output, run, is_newest));
    unlink(draft);
    if (ok && is_final(&done))
        remove_run(run);
    return ok;
}

bool publish_spool(const char *output, const char *only)
{
    g_autofree char *spool = g_strconcat(output, SPOOL_SUFFIX, NULL);
    g_autofree char *lock_path = g_build_filename(spool, "lock", NULL);
    int lock = file_lock(lock_path);
    if (lock < 0)
        return errno == ENOENT || errno == ENOTDIR ||
               FAIL("cannot bring %s up to date from %s: %m", output, spool);

    bool ok = true;
    g_autoptr(GArray) runs = list_runs(spool);
    for (size_t i = 0; ok && i < runs->len; i++) {
        const struct spooled_run *run = &g_array_index(runs, struct spooled_run, i);
        bool is_newest = i + 1 == runs->len;
        if (only ? !strcmp(run->name, only) : is_newest || !is_running(run))
            ok = publish_run(output, run, is_newest) || (!only && !is_newest);
    }
    progress_clear();
    unlink(lock_path);
    rmdir(spool);
    close(lock);
    return ok;
}
