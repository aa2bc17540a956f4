/* The replay's loop. The rank that is furthest behind runs until it needs something that another
 * has yet to do. If that is still missing when all others have caught up, it will never come. */
#include "analysis/causes/engine.h"
#include "common/progress.h"

enum {
    /* How far a rank runs ahead unasked, which bounds the messages in flight. */
    TURN_STEPS = 256,
    PAUSE_STEPS = 16384,
    /* A thread that polls more often than this is doing nothing else. */
    SPIN_GAP_NS = 1000,
    SPIN_END_NS = 20000,
};

#define FINISHED INT64_MAX

/* Whether no other player is behind `ns`. */
ALWAYS_INLINE bool is_due(const struct replay *replay, int64_t ns)
{
    const struct heap *schedule = &replay->schedule;
    return (schedule->count < 2 || schedule->items[1].ns >= ns) &&
           (schedule->count < 3 || schedule->items[2].ns >= ns);
}

/* Beginning */

static void find_next_source(struct player *player)
{
    int64_t first_ns = INT64_MAX;
    for (int source = 0; source < SOURCES; source++) {
        struct stream *stream = player->sources[source];
        const struct event *row = stream ? stream_peek(stream) : NULL;
        int64_t ns = row ? ordering_ns((struct ordering){stream->table, stream->order}, row) : 0;
        if (row && ns < first_ns) {
            first_ns = ns;
            player->next_source = source;
        }
    }
    player->next_source_ns = first_ns == INT64_MAX ? INT64_MAX : player_time_ns(player, first_ns);
}

ALWAYS_INLINE struct task *task_of_row(struct replay *replay, struct player *player,
                                       enum interval_kind kind, int64_t start_ns,
                                       const struct event *row)
{
    struct task *task =
        task_new(replay, kind, player_reach(player, start_ns, row), player_end_ns(player, row));
    heap_add(&player->agenda, &task->position, task->interval.end_ns);
    return task;
}

/* The thread's spin, if that has lasted until about `ns`. It may lose its core between two polls.
 */
static struct spin *spin_until(const struct player *player, uint32_t thread, int64_t ns)
{
    struct spin *spin = map_find(&player->spins, (struct key){0, thread});
    return spin && spin->until_ns != INT64_MIN &&
                   ns - spin->until_ns <= SPIN_END_NS + (spin->until_ns - spin->from.ns) / 8
               ? spin
               : NULL;
}

static void begin_polls(struct replay *replay, struct player *player, const struct poll_row *row)
{
    struct task *task =
        task_of_row(replay, player, INTERVAL_POLLS, player->next_source_ns, &row->event);
    struct interval *run = &task->interval;
    uint64_t span_ns = (uint64_t)(run->end_ns - run->start.ns);
    uint64_t between_ns = span_ns - MIN(row->total_ns, span_ns);
    run->is_spin = between_ns <= row->total_ns || between_ns / SPIN_GAP_NS < row->calls;
    run->busy_ns = (int64_t)(span_ns - between_ns);
    task_begin(replay, task);
    if (!run->is_spin)
        return;
    struct spin *spin = spin_until(player, run->start.thread, run->start.ns);
    if (!spin) {
        spin = map_obtain(&player->spins, (struct key){0, run->start.thread}, sizeof *spin);
        spin->from = run->start;
        spin->until_ns = run->end_ns;
    }
    spin->until_ns = MAX(spin->until_ns, run->end_ns);
}

static void begin_range(struct replay *replay, struct player *player, const struct event *row)
{
    if (row->flags & FLAG_DETACHED)
        return;
    enum role_kind role = player->roles[row->path]->kind;
    if (unlikely(role == ROLE_GROUP_START || role == ROLE_GROUP_END))
        gpu_take_range(player, row);
    task_begin(replay,
               task_of_row(replay, player, role >= ROLE_CUDA ? INTERVAL_CUDA : INTERVAL_RANGE,
                           player->next_source_ns, row));
}

static void begin_other(struct replay *replay, struct player *player)
{
    struct stream *stream = player->sources[player->next_source];
    const struct event *row = stream_next(stream);
    if (stream->table == TABLE_RANGES)
        begin_range(replay, player, row);
    else if (stream->table == TABLE_POLLS)
        begin_polls(replay, player, (const struct poll_row *)row);
    else if (stream->table == TABLE_NCCL)
        gpu_take_nccl(replay, player, (const struct nccl_row *)row);
    else
        gpu_launch(replay, player, stream->table, row);
    find_next_source(player);
}

/* A hole's rows are taken account of as soon as the last call before it has been. */
ALWAYS_INLINE void find_next_call(struct replay *replay, struct player *player,
                                  const struct mpi_row *row)
{
    int64_t own_ns = row ? row->event.start_ns : INT64_MAX;
    if (unlikely(own_ns >= player->next_hole_ns) && row)
        holes_pass(replay, player, own_ns);
    player->next_call_ns = row ? player_time_ns(player, own_ns) : INT64_MAX;
}

ALWAYS_INLINE void begin_call(struct replay *replay, struct player *player,
                              const struct mpi_row *row)
{
    const struct event call = row->event;
    struct task *task = task_of_row(replay, player, INTERVAL_MPI, player->next_call_ns, &call);
    task->is_unfinished = call.flags & FLAG_UNFINISHED;
    task_begin(replay, task);
    struct spin *spin =
        unlikely(player->spins.count) ? spin_until(player, call.thread, player->now_ns) : NULL;
    if (spin) {
        task->interval.wait.from = spin->from;
        spin->until_ns = INT64_MIN;
    }
    do {
        lookahead_skip(&player->calls);
        call_take_row(replay, player, task, row);
        row = lookahead_peek(&player->calls);
    } while (row && row->event.flags & FLAG_EXTRA && row->event.start_ns == call.start_ns &&
             row->event.thread == call.thread);
    find_next_call(replay, player, row);
}

/* Such a collective must be entered in order of time: a member that leaves early waits for the
 * last of those that came before. */
ALWAYS_INLINE bool may_be_left_early(const struct player *player, const struct mpi_row *row)
{
    if (likely((row->event.flags & (FLAG_COLLECTIVE | FLAG_COMPLETES)) != FLAG_COLLECTIVE))
        return false;
    enum role_kind role = player->roles[row->event.path]->kind;
    return role != ROLE_ALL_TO_ALL && role != ROLE_BARRIER;
}

/* Ending */

/* Whether the task is to wait longer for an operation, and if so until when. */
ALWAYS_INLINE bool postpone(struct replay *replay, struct player *player, struct task *task,
                            enum readiness readiness, int64_t *until_ns)
{
    *until_ns = task->interval.end_ns;
    if (task->stage == TASK_RUNNING) {
        task->stage = TASK_DELAYED;
        if (!is_due(replay, *until_ns))
            return true;
    }
    if (readiness == READY_IN_TURN || task->stage == TASK_OVERDUE)
        return false;
    task->stage = TASK_OVERDUE;
    if (task->awaited->kind == OP_COLLECTIVE)
        collective_sleep(player, task->awaited->instance);
    else
        player->sleeps_on = task->awaited;
    *until_ns += replay->slack_ns;
    return true;
}

ALWAYS_INLINE bool finish_operations(struct replay *replay, struct player *player,
                                     struct task *task, int64_t *until_ns)
{
    while (task->awaited) {
        bool is_collective = task->awaited->kind == OP_COLLECTIVE;
        enum readiness readiness = unlikely(task->is_unfinished) ? READY
                                   : is_collective ? collective_readiness(replay, task->awaited)
                                                   : message_readiness(replay, player, task);
        if (readiness != READY && postpone(replay, player, task, readiness, until_ns))
            return false;
        struct operation *operation = task->awaited;
        task->awaited = operation->next_awaited;
        if (is_collective)
            collective_finish(replay, task->is_unfinished ? NULL : task, operation);
        else if (unlikely(task->is_unfinished))
            message_abandon(replay, operation);
        else
            message_finish(replay, task, operation);
        if (unlikely(task->stage == TASK_OVERDUE) && readiness == READY)
            task->stage = TASK_DELAYED;
    }
    return true;
}

/* False if it has to wait. */
ALWAYS_INLINE bool end_task(struct replay *replay, struct player *player, int64_t *until_ns)
{
    struct task *task = (struct task *)player->agenda.items[0].object;
    struct interval *interval = &task->interval;
    if (unlikely(task->stage == TASK_LAUNCHED)) {
        int64_t ns = gpu_start(replay, player, task);
        heap_replace_first(&player->agenda, (struct heap_item){ns, &task->position});
        return true;
    }
    interval->end_ns = MAX(interval->end_ns, player->now_ns);
    if (!finish_operations(replay, player, task, until_ns))
        return false;
    player->now_ns = interval->end_ns;
    if (interval->kind == INTERVAL_CUDA)
        gpu_explain(player, task);
    uint32_t token =
        replay->observer.ends ? replay->observer.ends(replay->observer.context, interval) : 0;
    if (interval->kind == INTERVAL_GPU)
        gpu_end(player, task, token);
    heap_remove_first(&player->agenda);
    pool_give(&replay->tasks, task);
    return true;
}

/* Returns when the player is to go on. */
static int64_t take_turn(struct replay *replay, struct player *player, size_t *steps)
{
    player->sleeps_on = NULL;
    for (size_t last = *steps + TURN_STEPS;; ++*steps) {
        int64_t begin_ns = MIN(player->next_call_ns, player->next_source_ns);
        int64_t end_ns = heap_first_ns(&player->agenda);
        if (unlikely(*steps == last || MIN(begin_ns, end_ns) == FINISHED))
            return MIN(begin_ns, end_ns);
        if (end_ns <= begin_ns) {
            if (!end_task(replay, player, &end_ns))
                return end_ns;
        } else if (player->next_source_ns == begin_ns) {
            begin_other(replay, player);
        } else {
            const struct mpi_row *row = lookahead_peek(&player->calls);
            if (may_be_left_early(player, row) && !is_due(replay, begin_ns))
                return begin_ns;
            begin_call(replay, player, row);
        }
    }
}

static void show_progress(const struct replay *replay, const struct player *player)
{
    const struct process_row *process = &player->rank->process;
    double done =
        ((double)player->now_ns + (double)player->rank->origin_ns - (double)process->start_ns) /
        (double)MAX(process->end_ns - process->start_ns, 1);
    progress_show(replay_has_clocks(replay) ? "matching messages" : "aligning clocks",
                  CLAMP(done, 0, 1));
}

bool replay_run(struct replay *replay, const struct observer *observer)
{
    replay->observer = *observer;
    struct heap *schedule = &replay->schedule;
    for (size_t i = 0; i < replay->player_count; i++) {
        struct player *player = &replay->players[i];
        find_next_source(player);
        find_next_call(replay, player, lookahead_peek(&player->calls));
        if (player_has_failed(player))
            return false;
        heap_add(schedule, &player->position, MIN(player->next_call_ns, player->next_source_ns));
    }
    for (size_t steps = 0; schedule->count;) {
        struct player *player = (struct player *)schedule->items[0].object;
        /* It stays first, whoever it wakes. */
        schedule->items[0].ns = INT64_MIN;
        int64_t ns = take_turn(replay, player, &steps);
        if (likely(ns != FINISHED)) {
            heap_replace_first(schedule, (struct heap_item){ns, &player->position});
        } else {
            if (player_has_failed(player))
                return false;
            player->is_dark = true;
            heap_remove_first(schedule);
        }
        if (unlikely(steps >= PAUSE_STEPS)) {
            steps = 0;
            show_progress(replay, player);
            if (observer->pauses)
                observer->pauses(observer->context);
        }
    }
    collectives_close(replay);
    progress_clear();
    return true;
}
