#include "record/recorder.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/patience.h"
#include "base/proc.h"
#include "base/undisturbed.h"
#include "record/blocks.h"
#include "record/captures.h"
#include "record/drain.h"
#include "record/frames.h"
#include "record/paths.h"
#include "record/process.h"
#include "record/quota.h"
#include "record/seating.h"
#include "record/writer.h"
#include "spool/spool.h"
#include "spool/totals.h"

/* How long start and exit wait for storage. A large job's ranks all ask at once. */
static int patience_s(void)
{
    return 30 + identity_from_launcher("").ranks / 500;
}

static struct {
    pthread_mutex_t lock; /* orders start, flushes, moves and exit */
    _Atomic bool is_running;
    void (*_Atomic flush_hook)(void);
    struct seating seating;
    /* What the work that waits for storage came to. */
    bool is_open;
    enum writer_duty duty;
} recorder = {.lock = PTHREAD_MUTEX_INITIALIZER};

void recorder_on_flush(void (*hook)(void))
{
    recorder.flush_hook = hook;
}

/* Also in a forked child, which shares the mapping and must not touch it. */
static void stop_recording(void)
{
    config_switch_off();
    recorder.is_running = false;
}

static bool create_spool(const struct seating *seating)
{
    const struct settings *settings = recorder_settings();
    quota_init(&seating->seat, seating->identity.ranks, settings->max_disk_bytes);
    struct spool_plan plan = {
        blocks_for_budget(quota_buffer_bytes(settings->max_buffer_bytes)),
        settings->local_dir,
        seating->identity.spans_hosts,
    };
    if (!spool_create(&seating->seat, &plan))
        return false;
    totals_init(settings->max_disk_bytes > 0);
    return process_define(&seating->identity, "") && paths_init() && blocks_init() && drain_start();
}

static void discard_spool(void)
{
    spool_discard();
    seat_abandon(&recorder.seating.seat);
}

static void open_spool(void)
{
    struct seating *seating = &recorder.seating;
    bool is_seated = seating_take(seating);
    recorder.is_open = is_seated && create_spool(seating);
    if (recorder.is_open)
        return;
    message("rank %d is not traced: cannot set up %s" SPOOL_SUFFIX ": %m", seating->identity.rank,
            seating->output);
    if (is_seated)
        discard_spool();
}

static void undo_late_opening(void)
{
    if (!recorder.is_open)
        return;
    drain_stop();
    discard_spool();
}

static void start(void)
{
    UNDISTURBED();
    /* Before the lock is taken, or a child that is forked meanwhile would wait for it. */
    pthread_atfork(NULL, NULL, stop_recording);
    clock_choose();
    pthread_mutex_lock(&recorder.lock);
    bool is_in_time = patiently(open_spool, patience_s(), undo_late_opening);
    if (!is_in_time)
        message("this rank is not traced: storage has not answered in %d seconds", patience_s());
    if (is_in_time && recorder.is_open) {
        captures_init(recorder_settings());
        recorder.is_running = true;
    } else {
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

bool recorder_claim(const char *name)
{
    pthread_mutex_lock(&recorder.lock);
    bool is_ours = recorder.is_running && run_claim(recorder.seating.seat.run_dir, name);
    pthread_mutex_unlock(&recorder.lock);
    return is_ours;
}

bool recorder_set_output(const char *file)
{
    UNDISTURBED();
    char output[PATH_MAX];
    settings_output_path(recorder_settings(), recorder_startup_dir(), file, output);
    if (!recorder_may_want(CHANNEL_ALL))
        return true;
    pthread_mutex_lock(&recorder.lock);
    bool is_set = seating_redirect(&recorder.seating, output);
    pthread_mutex_unlock(&recorder.lock);
    return is_set;
}

void recorder_mpi_starting(void)
{
    UNDISTURBED();
    if (!recorder_start(CHANNEL_ALL) || spool->progress & PROGRESS_MPI_STARTED)
        return;
    pthread_mutex_lock(&recorder.lock);
    seating_before_mpi(&recorder.seating);
    pthread_mutex_unlock(&recorder.lock);
}

void recorder_mpi_started(const struct mpi_start *start)
{
    UNDISTURBED();
    config_set_rank(start->rank);
    if (!recorder.is_running)
        return;
    pthread_mutex_lock(&recorder.lock);
    if (!(spool->progress & PROGRESS_MPI_STARTED)) {
        seating_after_mpi(&recorder.seating, start);
        process_define(&recorder.seating.identity, start->library);
    }
    spool->progress = PROGRESS_MPI_STARTED;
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
    drain_hold();
    spool_sync();
    drain_release();
}

bool recorder_flush(void)
{
    UNDISTURBED();
    if (!recorder_start(CHANNEL_ALL))
        return true;
    recorder_sync();
    pthread_mutex_lock(&recorder.lock);
    if (recorder.is_running)
        writer_weigh(&recorder.seating.seat);
    bool written =
        !recorder.is_running || writer_flush(recorder.seating.output, &recorder.seating.seat);
    pthread_mutex_unlock(&recorder.lock);
    return written;
}

static void close_spool(void)
{
    drain_stop();
    process_pulse();
    drain_hold();
    spool_seal();
    drain_release();
    writer_weigh(&recorder.seating.seat);
    recorder.duty = writer_leave(&recorder.seating.seat);
}

static void do_duty(void)
{
    if (recorder.duty == WRITE_NOTHING)
        return;
    /* The launcher may kill a rank that lingers, so the program's output goes out first. This is
     * the flush that exit does; fflush(NULL) would wait for a thread that reads stdin. */
    fcloseall();
    writer_do(recorder.duty, recorder.seating.output, &recorder.seating.seat);
}

static void finish_own_record(void)
{
    frames_finish();
    pthread_mutex_lock(&recorder.lock);
    stop_recording();
    if (patiently(close_spool, blocks_are_stalled() ? 1 : patience_s(), NULL)) {
        do_duty();
    } else {
        spool->progress |= PROGRESS_EXITED;
        message("rank %d does not wait for storage; `kprof-merge %s` will write the file",
                recorder.seating.identity.rank, recorder.seating.output);
    }
    pthread_mutex_unlock(&recorder.lock);
}

static void leave_replaced_seat(void)
{
    struct settings settings;
    settings_load(&settings, false);
    recorder.duty = seating_leave_replaced(&recorder.seating, &settings);
}

/* For a program that recorded nothing, and may have taken the place of one that did. Any recorder
 * has threads, and asking for those spares a job's shells and tools a visit to storage. */
static void finish_replaced_record(void)
{
    if (!recorder_may_want(CHANNEL_ALL) || !recorder_peek_channels() || !proc_had_other_threads() ||
        pthread_mutex_trylock(&recorder.lock) != 0)
        return;
    if (!recorder.is_running && patiently(leave_replaced_seat, patience_s(), NULL))
        do_duty();
    pthread_mutex_unlock(&recorder.lock);
}

static void finish(int status, void *unused)
{
    (void)status;
    (void)unused;
    UNDISTURBED();
    config_report_unmatched_words();
    if (recorder.is_running)
        finish_own_record();
    else
        finish_replaced_record();
}

/* A handler that is registered during the destructors runs after the last of them, whether kprof
 * was preloaded, linked in statically or opened later. */
__attribute__((destructor)) static void at_shutdown(void)
{
    on_exit(finish, NULL);
}
