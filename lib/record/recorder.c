#include "record/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/message.h"
#include "base/undisturbed.h"
#include "record/blocks.h"
#include "record/drain.h"
#include "record/identity.h"
#include "record/paths.h"
#include "record/process.h"
#include "record/writer.h"
#include "spool/spool.h"

unsigned kprof_channels = ~0U;

static struct {
    pthread_mutex_t lock; /* orders flushes, the move at MPI_Init, and exit */
    _Atomic bool is_configured;
    _Atomic bool is_running;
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
    settings_output_path(&recorder.settings, recorder.startup_dir, recorder.output);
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

static void start(void)
{
    UNDISTURBED();
    clock_choose();
    recorder.identity = identity_from_launcher(recorder.settings.run_id);
    if (open_spool()) {
        pthread_atfork(NULL, NULL, stop_recording);
        recorder.is_running = true;
    } else {
        message("rank %d is not traced: cannot set up %s" SPOOL_SUFFIX ": %m",
                recorder.identity.rank, recorder.output);
        stop_recording();
    }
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

static void change_seat(int rank, int ranks)
{
    struct identity identity = identity_from_mpi(recorder.settings.run_id, rank, ranks);
    struct seat seat;
    if (seat_claim(&seat, recorder.output, identity.run, rank) &&
        seat_move(&recorder.seat, &seat)) {
        recorder.identity = identity;
        recorder.seat = seat;
    } else {
        message("rank %d gets a trace of its own: cannot move it to %s: %m", rank, seat.run_dir);
    }
}

void recorder_mpi_started(int rank, int ranks, const char *library)
{
    UNDISTURBED();
    if (!recorder.is_running)
        return;
    pthread_mutex_lock(&recorder.lock);
    if (rank != recorder.identity.rank || ranks != recorder.identity.ranks)
        change_seat(rank, ranks);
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
    const char *names = recorder.settings.trace.names;
    if (recorder.is_configured && *names && recorder_speaks_for_job())
        message("ASYNC_TRACE: %smatched nothing; the channels are mpi, range, nvtx and cuda, and 1 "
                "means all",
                names);
}

static void finish(int status, void *unused)
{
    (void)status;
    (void)unused;
    UNDISTURBED();
    report_unmatched_words();
    if (!recorder.is_running)
        return;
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
