/* The replay's loop. A rank runs until it needs something that another has yet to do, and goes on
 * when that is done. When none can run, the one that is furthest behind gives up waiting: what it
 * needs would have come by now. */
#include "analysis/causes/channels.h"
#include "common/progress.h"

enum {
    /* How far a rank runs ahead unasked, which bounds the messages in flight. */
    TURN_STEPS = 256,
    MAX_DEFERRALS = 64,
    /* A thread that polls more often than this is doing nothing else. */
    SPIN_GAP_NS = 1000,
    SPIN_END_NS = 20000,
};

#define FINISHED INT64_MAX

/* Beginning */

ALWAYS_INLINE void find_next_source(struct player *player)
{
    int64_t first_ns = FINISHED;
    for (struct stream **source = player->sources; *source; source++) {
        const struct event *row = stream_peek(*source);
        struct ordering by = {(*source)->table, (*source)->order};
        if (row && held_in_limit(ordering_ns(by, row)) < first_ns) {
            first_ns = held_in_limit(ordering_ns(by, row));
            player->next_source = *source;
        }
    }
    player->next_source_ns = first_ns == FINISHED ? FINISHED : player_time_ns(player, first_ns);
}

ALWAYS_INLINE struct task *task_of_row(struct replay *replay, struct player *player,
                                       enum interval_kind kind, int64_t start_ns,
                                       const struct event *row)
{
    return task_new(replay, kind, player_reach(player, start_ns, row), player_end_ns(player, row));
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

static struct task *begin_polls(struct replay *replay, struct player *player,
                                const struct poll_row *row)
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
        return task;
    struct spin *spin = spin_until(player, run->start.thread, run->start.ns);
    if (!spin) {
        spin = map_obtain(&player->spins, (struct key){0, run->start.thread}, sizeof *spin);
        spin->from = run->start;
        spin->until_ns = run->end_ns;
    }
    spin->until_ns = MAX(spin->until_ns, run->end_ns);
    return task;
}

ALWAYS_INLINE struct task *begin_range(struct replay *replay, struct player *player,
                                       const struct event *row)
{
    if (unlikely(row->flags & FLAG_DETACHED))
        return NULL;
    enum role_kind role = player->roles[row->path].kind;
    if (unlikely(role == ROLE_GROUP_START || role == ROLE_GROUP_END))
        gpu_take_range(player, row);
    struct task *task =
        task_of_row(replay, player, role >= ROLE_CUDA ? INTERVAL_CUDA : INTERVAL_RANGE,
                    player->next_source_ns, row);
    task_begin(replay, task);
    return task;
}

/* Returns the task that has begun, if any. */
static struct task *begin_other(struct replay *replay, struct player *player)
{
    struct stream *stream = player->next_source;
    const struct event *row = stream_next(stream);
    struct task *task = NULL;
    if (stream->table == TABLE_RANGES)
        task = begin_range(replay, player, row);
    else if (stream->table == TABLE_POLLS)
        task = begin_polls(replay, player, (const struct poll_row *)row);
    else if (stream->table == TABLE_NCCL)
        gpu_take_nccl(replay, player, (const struct nccl_row *)row);
    else
        gpu_launch(replay, player, stream->table, row);
    find_next_source(player);
    return task;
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

ALWAYS_INLINE struct task *begin_call(struct replay *replay, struct player *player,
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
        task->follows_spin = true;
        spin->until_ns = INT64_MIN;
    }
    do {
        lookahead_skip(&player->calls);
        if (replay->observer.row)
            replay->observer.row(replay->observer.context, row,
                                 context_of(player, row->comm)->membership);
        call_take_row(replay, player, task, row);
        row = lookahead_peek(&player->calls);
    } while (row && row->event.flags & FLAG_EXTRA && row->event.start_ns == call.start_ns &&
             row->event.thread == call.thread);
    find_next_call(replay, player, row);
    return task;
}

/* Such a collective must be entered in order of time: a member that leaves early waits for the
 * last of those that came before. */
ALWAYS_INLINE bool may_be_left_early(const struct player *player, const struct mpi_row *row)
{
    if (likely((row->event.flags & (FLAG_COLLECTIVE | FLAG_COMPLETES)) != FLAG_COLLECTIVE))
        return false;
    enum role_kind role = player->roles[row->event.path].kind;
    return role != ROLE_ALL_TO_ALL && role != ROLE_BARRIER;
}

/* Ending */

/* Returns until when the task waits for its first operation; the horizon or less if it does not. */
ALWAYS_INLINE int64_t patience_ns(struct replay *replay, struct player *player, struct task *task)
{
    enum readiness readiness = task->awaited->kind == OP_COLLECTIVE
                                   ? collective_readiness(replay, task->awaited)
                                   : message_readiness(replay, player, task);
    if (likely(readiness == READY) || task->is_unfinished)
        return INT64_MIN;
    /* Without clocks no wait is measured, so a rank only has to keep roughly in step. */
    if (!replay_has_clocks(replay) && ++player->deferrals % MAX_DEFERRALS) {
        task->awaited->is_deferred = task->awaited->kind == OP_RECEIVE;
        return INT64_MIN;
    }
    return task->interval.end_ns + 1 + (readiness == NOT_READY ? replay->slack_ns : 0);
}

ALWAYS_INLINE bool finish_operations(struct replay *replay, struct player *player,
                                     struct task *task, int64_t *until_ns)
{
    while (task->awaited) {
        int64_t ns = patience_ns(replay, player, task);
        struct operation *operation = task->awaited;
        bool is_collective = operation->kind == OP_COLLECTIVE;
        if (ns > replay->horizon_ns) {
            if (is_collective)
                collective_sleep(player, operation->instance);
            else
                (operation->sleeper = player)->sleeps_on = operation;
            *until_ns = ns;
            return false;
        }
        task->awaited = operation->next_awaited;
        if (is_collective)
            collective_finish(replay, task->is_unfinished ? NULL : task, operation);
        else if (unlikely(task->is_unfinished))
            message_abandon(replay, operation);
        else
            message_finish(replay, task, operation);
    }
    return true;
}

/* False if it has to wait. */
ALWAYS_INLINE bool end_task(struct replay *replay, struct player *player, struct task *task,
                            int64_t *until_ns)
{
    struct interval *interval = &task->interval;
    interval->end_ns = MAX(interval->end_ns, player->now_ns);
    if (!finish_operations(replay, player, task, until_ns))
        return false;
    player->now_ns = interval->end_ns;
    if (unlikely(interval->kind == INTERVAL_CUDA))
        gpu_explain(player, task);
    uint32_t token =
        replay->observer.ends ? replay->observer.ends(replay->observer.context, interval) : 0;
    if (unlikely(interval->kind == INTERVAL_GPU))
        gpu_end(player, task, token);
    pool_give(&replay->tasks, task);
    return true;
}

/* Returns when the player is to go on, unless it is woken first. */
static int64_t take_turn(struct replay *replay, struct player *player)
{
    struct heap *agenda = &player->agenda;
    for (;;) {
        int64_t begin_ns = MIN(player->next_call_ns, player->next_source_ns);
        int64_t end_ns = heap_first_ns(agenda);
        if (unlikely(--player->steps_left < 0 || MIN(begin_ns, end_ns) == FINISHED))
            return MIN(begin_ns, end_ns);
        struct task *task;
        if (end_ns <= begin_ns) {
            task = (struct task *)agenda->items[0].object;
            if (unlikely(task->is_queued)) {
                heap_replace_first(
                    agenda, (struct heap_item){gpu_start(replay, player, task), &task->position});
                continue;
            }
            heap_remove_first(agenda);
        } else {
            if (player->next_source_ns == begin_ns) {
                task = begin_other(replay, player);
            } else {
                const struct mpi_row *row = lookahead_peek(&player->calls);
                if (may_be_left_early(player, row) && begin_ns > replay->horizon_ns &&
                    replay->scope == REPLAY_ALL)
                    return begin_ns;
                task = begin_call(replay, player, row);
            }
            if (!task)
                continue;
            /* Most end before anything else happens, and never enter the agenda. */
            begin_ns = MIN(player->next_call_ns, player->next_source_ns);
            if (task->interval.end_ns > MIN(begin_ns, end_ns)) {
                heap_add(agenda, &task->position, task->interval.end_ns);
                continue;
            }
        }
        int64_t until_ns;
        if (!end_task(replay, player, task, &until_ns)) {
            heap_add(agenda, &task->position, INT64_MIN);
            return until_ns;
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

/* A player's place in the schedule. Its time there is brought up to date only when it matters. */
struct ticket {
    size_t position;
    int64_t due_ns;
};

/* The player that is furthest behind; NULL if all have finished. */
static struct player *call_next(struct replay *replay, struct heap *schedule,
                                struct ticket *tickets)
{
    struct ticket *ticket;
    while ((ticket = (struct ticket *)schedule->items[0].object)->due_ns > schedule->items[0].ns)
        heap_replace_first(schedule, (struct heap_item){ticket->due_ns, &ticket->position});
    if (ticket->due_ns == FINISHED)
        return NULL;
    replay->horizon_ns = MAX(replay->horizon_ns, ticket->due_ns);
    struct player *player = &replay->players[ticket - tickets];
    player->sleeps_on = NULL;
    player->steps_left = TURN_STEPS;
    return player;
}

static bool play(struct replay *replay, struct heap *schedule, struct ticket *tickets)
{
    for (size_t steps = 0;;) {
        struct player *player = replay->first_woken != replay->woken_end
                                    ? replay->woken[replay->first_woken++ & replay->woken_mask]
                                    : call_next(replay, schedule, tickets);
        if (!player)
            return true;
        struct ticket *ticket = &tickets[player->index];
        int64_t was_due_ns = ticket->due_ns;
        int steps_left = player->steps_left;
        ticket->due_ns = take_turn(replay, player);
        if (ticket->due_ns < was_due_ns && ticket->due_ns < schedule->items[ticket->position].ns)
            heap_advance(schedule, &ticket->position, ticket->due_ns);
        if (unlikely(ticket->due_ns == FINISHED)) {
            player->is_dark = true;
            if (player_has_failed(player))
                return false;
        }
        steps += (size_t)(steps_left - player->steps_left);
        if (unlikely(steps >= PAUSE_STEPS)) {
            steps = 0;
            show_progress(replay, player);
            if (replay->observer.pauses)
                replay->observer.pauses(replay->observer.context);
        }
    }
}

bool replay_run(struct replay *replay, const struct observer *observer)
{
    replay->observer = *observer;
    g_autofree struct ticket *tickets = g_new0(struct ticket, replay->player_count);
    struct heap schedule = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < replay->player_count; i++) {
        struct player *player = &replay->players[i];
        find_next_source(player);
        find_next_call(replay, player, lookahead_peek(&player->calls));
        tickets[i].due_ns = MIN(player->next_call_ns, player->next_source_ns);
        heap_add(&schedule, &tickets[i].position, tickets[i].due_ns);
        ok = !player_has_failed(player);
    }
    ok = ok && (schedule.count == 0 || play(replay, &schedule, tickets));
    g_free(schedule.items);
    collectives_close(replay);
    progress_clear();
    return ok;
}
