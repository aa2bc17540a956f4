#include "record/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/message.h"
#include "base/undisturbed.h"
#include "record/ancestors.h"
#include "record/blocks.h"
#include "record/captures.h"
#include "record/drain.h"
#include "record/frames.h"
#include "record/identity.h"
#include "record/paths.h"
#include "record/process.h"
#include "record/writer.h"
#include "spool/spool.h"

unsigned kprof_channels = ~0U;

static struct {
    pthread_mutex_t lock; /* orders start, flushes, moves and exit */
    _Atomic bool is_configured;
    _Atomic bool is_running;
    _Atomic int rank;
    _Atomic uint64_t claimed_words[2]; /* of ASYNC_TRACE and ASYNC_TRACE_VERBOSE, a bit each */
    void (*_Atomic flush_hook)(void);
    struct settings settings;
    struct identity identity;
    struct seat seat;
    char startup_dir[PATH_MAX];
    char output[PATH_MAX];
} recorder = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void set_channels(unsigned channels)
{
    __atomic_store_n(&kprof_channels, channels, __ATOMIC_RELAXED);
}

static void remember_startup_dir(void)
{
    if (!getcwd(recorder.startup_dir, sizeof recorder.startup_dir))
        path_format(recorder.startup_dir, ".");
}

/* Another constructor may record something before this one has run. */
__attribute__((constructor)) static void at_startup(void)
{
    UNDISTURBED();
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, remember_startup_dir);
}

bool recorder_speaks_for_job(void)
{
    return identity_from_launcher("").rank == 0;
}

static void configure(void)
{
    UNDISTURBED();
    at_startup();
    settings_load(&recorder.settings, recorder_speaks_for_job());
    settings_output_path(&recorder.settings, recorder.startup_dir, recorder.settings.file,
                         recorder.output);
    struct identity identity = identity_from_launcher("");
    recorder.rank = identity.is_alone ? -1 : identity.rank;
    set_channels(recorder.settings.trace.channels);
    recorder.is_configured = true;
}

bool recorder_wants(enum channel channels)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure);
    return recorder_may_want(channels);
}

unsigned recorder_peek_channels(void)
{
    struct settings settings;
    if (!getenv(CHANNELS_SETTING->name))
        return 0;
    settings_load(&settings, false);
    return settings.trace.channels;
}

const struct settings *recorder_settings(void)
{
    recorder_wants(CHANNEL_ALL);
    return &recorder.settings;
}

const char *recorder_startup_dir(void)
{
    at_startup();
    return recorder.startup_dir;
}

int recorder_rank(void)
{
    recorder_wants(CHANNEL_ALL);
    return recorder.rank;
}

static const struct words *word_list(int which)
{
    return which ? &recorder.settings.verbose : &recorder.settings.trace;
}

void recorder_claim_word(const char *name)
{
    for (int which = 0; which < 2; which++)
        if (words_find(word_list(which), name) >= 0)
            recorder.claimed_words[which] |= UINT64_C(1) << words_find(word_list(which), name);
}

void recorder_on_flush(void (*hook)(void))
{
    recorder.flush_hook = hook;
}

/* Also in a forked child, which shares the mapping and must not touch it. */
static void stop_recording(void)
{
    set_channels(0);
    recorder.is_running = false;
}

static bool open_spool(void)
{
    if (!seat_claim(&recorder.seat, recorder.output, recorder.identity.run, recorder.identity.rank))
        return false;
    if (spool_create(&recorder.seat, blocks_for_budget(recorder.settings.max_buffer_bytes)) &&
        process_define(&recorder.identity, "") && paths_init() && blocks_init() && drain_start())
        return true;
    int cause = errno;
    seat_abandon(&recorder.seat);
    errno = cause;
    return false;
}

/* To a trace of its own, such as run.pid1234.h5. */
static void step_aside(void)
{
    char tag[32];
    char output[PATH_MAX];
    snprintf(tag, sizeof tag, "pid%d", getpid());
    stpcpy(recorder.output, path_with_tag(output, recorder.output, tag));
    recorder.identity = identity_from_mpi("", 0, 1);
}

static void start(void)
{
    UNDISTURBED();
    clock_choose();
    pthread_mutex_lock(&recorder.lock);
    recorder.identity = identity_from_launcher(recorder.settings.run_id);
    if (ancestor_has_seat(recorder.output, &recorder.identity))
        step_aside();
    if (open_spool()) {
        pthread_atfork(NULL, NULL, stop_recording);
        captures_init(&recorder.settings);
        recorder.is_running = true;
    } else {
        message("rank %d is not traced: cannot set up %s" SPOOL_SUFFIX ": %m",
                recorder.identity.rank, recorder.output);
        stop_recording();
    }
    pthread_mutex_unlock(&recorder.lock);
}

bool recorder_start(enum channel channels)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!recorder_wants(channels))
        return false;
    pthread_once(&once, start);
    return recorder.is_running;
}

bool recorder_is_running(void)
{
    return recorder.is_running;
}

void recorder_note_gap(const char *cause)
{
    UNDISTURBED();
    if (recorder.is_running)
        spool_define(TABLE_LOSSES, &(struct loss_row){.cause = cause});
}

static bool change_seat(struct identity identity, const char *output)
{
    struct seat seat;
    bool is_claimed = seat_claim(&seat, output, identity.run, identity.rank);
    if (!is_claimed || !seat_move(&recorder.seat, &seat)) {
        message("rank %d's trace stays in %s: cannot move it to %s: %m", identity.rank,
                recorder.seat.run_dir, seat.run_dir);
        if (is_claimed)
            seat_abandon(&seat);
        return false;
    }
    recorder.identity = identity;
    recorder.seat = seat;
    return true;
}

bool recorder_claim(const char *name)
{
    pthread_mutex_lock(&recorder.lock);
    bool is_ours = recorder.is_running && run_claim(recorder.seat.run_dir, name);
    pthread_mutex_unlock(&recorder.lock);
    return is_ours;
}

bool recorder_set_output(const char *file)
{
    UNDISTURBED();
    char output[PATH_MAX];
    settings_output_path(recorder_settings(), recorder.startup_dir, file, output);
    if (!recorder_may_want(CHANNEL_ALL))
        return true;
    pthread_mutex_lock(&recorder.lock);
    bool is_set = !recorder.is_running || !strcmp(output, recorder.output) ||
                  change_seat(recorder.identity, output);
    if (is_set)
        path_format(recorder.output, "%s", output);
    pthread_mutex_unlock(&recorder.lock);
    return is_set;
}

void recorder_mpi_started(int rank, int ranks, const char *library)
{
    UNDISTURBED();
    recorder.rank = rank;
    if (!recorder.is_running)
        return;
    pthread_mutex_lock(&recorder.lock);
    if (rank != recorder.identity.rank || ranks != recorder.identity.ranks)
        change_seat(identity_from_mpi(recorder.settings.run_id, rank, ranks), recorder.output);
    process_define(&recorder.identity, library);
    spool->progress |= PROGRESS_MPI_STARTED;
    pthread_mutex_unlock(&recorder.lock);
}

void recorder_mpi_finished(void)
{
    if (recorder.is_running)
        spool->progress |= PROGRESS_MPI_FINISHED;
}

void recorder_sync(void)
{
    UNDISTURBED();
    if (!recorder.is_running)
        return;
    if (recorder.flush_hook)
        recorder.flush_hook();
    process_pulse();
    spool_sync();
}

bool recorder_flush(void)
{
    UNDISTURBED();
    if (!recorder_start(CHANNEL_ALL))
        return true;
    recorder_sync();
    pthread_mutex_lock(&recorder.lock);
    bool written =
        !recorder.is_running || writer_run_shared(recorder.output, recorder.seat.run_dir);
    pthread_mutex_unlock(&recorder.lock);
    return written;
}

static void report_unmatched_words(void)
{
    for (int which = 0; recorder.is_configured && which < 2; which++)
        for (size_t i = 0; i < word_list(which)->count; i++) {
            const struct word *word = &word_list(which)->list[i];
            if (!(recorder.claimed_words[which] >> i & 1) && (which || !word->is_channel) &&
                recorder_speaks_for_job())
                message("ASYNC_TRACE%s: %s matched nothing; it takes %sloggers' names",
                        which ? "_VERBOSE" : "", word->text,
                        which ? "" : "1, mpi, range, nvtx, cuda and ");
        }
}

static void finish(int status, void *unused)
{
    (void)status;
    (void)unused;
    UNDISTURBED();
    report_unmatched_words();
    if (!recorder.is_running)
        return;
    frames_finish();
    pthread_mutex_lock(&recorder.lock);
    stop_recording();
    drain_stop();
    process_pulse();
    spool_seal();
    if (seat_leave(&recorder.seat)) {
        /* The launcher may kill a rank that lingers, so the program's output goes out first. This
         * is the flush that exit does; fflush(NULL) would wait for a thread that reads stdin. */
        fcloseall();
        writer_run(recorder.output, recorder.seat.run_dir);
    }
    pthread_mutex_unlock(&recorder.lock);
}

/* A handler that is registered during the destructors runs after the last of them, whether kprof
 * was preloaded, linked in statically or opened later. */
__attribute__((destructor)) static void at_shutdown(void)
{
    on_exit(finish, NULL);
}
