/* What the parts of the replay share. A rank is a `player`; each interval that it has begun and
 * not ended is a `task`; and each send, receive or part in a collective is an `operation`. */
#pragma once

#include "analysis/causes/communicators.h"
#include "analysis/causes/containers.h"
#include "analysis/causes/lookahead.h"
#include "analysis/causes/replay.h"
#include "analysis/causes/roles.h"

#define NO_RANK UINT32_MAX
#define UNKNOWN_BYTES (-1)

enum operation_kind {
    OP_SEND,
    OP_RECEIVE,
    OP_PROBE,
    OP_COLLECTIVE,
};

enum operation_state {
    OP_QUEUED, /* in its channel, or its collective, with no partner yet */
    OP_PAIRED,
    OP_LOST,  /* its partner cannot be told */
    OP_GHOST, /* stands in a channel for `bytes` operations that were not recorded */
};

/* One end of a message. */
struct end {
    struct moment posted;
    int64_t posted_end_ns;
    int64_t bytes;
};

struct operation {
    struct link link; /* among the open requests */
    struct operation *next_queued, *next_awaited;
    enum operation_kind kind;
    enum operation_state state;
    bool is_abandoned; /* by its rank; it goes when it leaves its channel */
    bool is_freed;     /* a receive whose end nobody will see */
    bool is_deferred;  /* one that has ended before its send was seen; `own` is then that call */
    bool is_uncertain; /* it takes a place in its channel, but perhaps not the right one */
    struct player *sleeper; /* its own, if that has ever waited for it */
    struct key channel;
    struct end own, other;
    const struct operation *probed; /* the receive that a matched probe stands for */
    /* Of a collective. */
    struct instance *instance;
    enum role_kind flow;
    bool is_root;
};

struct task {
    size_t position;
    struct interval interval;
    struct operation *awaited; /* what must happen before it ends */
    bool is_unfinished;
    bool follows_spin; /* so its wait is from before its start */
    bool is_queued;    /* GPU work that has yet to start */
    struct gpu_stream *gpu_stream;
    int64_t launch_ns;
};

/* The ranks that take part in a communicator's collectives. */
struct team {
    struct link link;
    uint32_t size, traced;
    bool is_inter;
    bool is_spoilt; /* its members disagree on the order */
    uint64_t complete;
    uint64_t oldest; /* during a sweep, the first that a member may yet enter */
};

struct seat {
    struct link link;
    struct team *team;
    uint64_t next_number;
    uint64_t
        issued; /* NCCL: how many the host has called for, of which the GPU enters each later */
    bool is_lost;
};

/* A row of the rank's `comms`. */
struct context {
    const struct membership *membership; /* NULL if unknown */
    struct seat *seat;
    /* For messages; with no peers if they cannot be matched. */
    const int *peers;
    uint32_t peer_count;
    uint64_t channel_bits;
};

/* A thread does nothing but poll. */
struct spin {
    struct link link;
    struct moment from;
    int64_t until_ns;
};

enum {
    SOURCES = 6
};

/* What each call touches comes first. */
struct player {
    int64_t now_ns, next_call_ns, next_source_ns;
    int64_t next_hole_ns;  /* when holes_pass is next due */
    int64_t certain_ns;    /* before this, on its own clock, some calls may be missing */
    const void *sleeps_on; /* the operation or instance that it waits for */
    uint32_t index;
    int steps_left;
    unsigned deferrals;
    bool is_shifted;
    bool has_threads; /* several that call MPI */
    bool has_claims;
    bool is_dark; /* nothing more of its MPI calls can be matched */
    uint32_t context_count;
    struct context *contexts;
    struct role *roles; /* by path */
    struct heap agenda; /* struct task */
    struct map requests;
    size_t open_receives;
    GHashTable *doubts; /* envelopes for which it cannot be told how many were received */
    struct match_counts counts[MATCH_KINDS];
    struct map spins; /* by thread */
    struct lookahead calls;
    struct stream *sources[SOURCES]; /* those that have rows, and then NULL */
    struct stream *next_source;
    struct host_clock clock;

    const struct rank_profile *rank;
    GArray *skipped; /* struct skipped_row, by time, counted from the run's start */
    size_t next_skipped;
    int64_t uncounted_ns;  /* where a hole begins of which nothing is known */
    struct map seats;      /* by team */
    struct gpu_state *gpu; /* NULL until it launches something */
};

struct replay {
    struct trace *trace;
    const struct profile *profile;
    enum replay_scope scope;
    struct observer observer;
    struct communicators *communicators;
    struct role *roles; /* by entry */
    struct player *players;
    uint32_t player_count;
    uint32_t *index_of;    /* by world rank + 1; NO_RANK if it is not played */
    struct player **woken; /* a ring */
    uint32_t first_woken, woken_end, woken_mask;
    int64_t horizon_ns; /* every player has done all that comes before this, or is stuck */
    int64_t slack_ns;   /* by how much an effect may seem to come before its cause */

    struct pool operations, tasks, instances_pool;
    struct map channels, teams, instances;
    size_t channel_limit, instance_limit; /* at which the spent ones are swept out */
    size_t seat_count;
};

ALWAYS_INLINE bool replay_has_clocks(const struct replay *replay)
{
    return replay->slack_ns < TIME_LIMIT_NS;
}

struct token_visitor {
    void (*visit)(void *context, uint32_t *token);
    void *context;
};

static inline void visit_moment(const struct token_visitor *visitor, struct moment *moment)
{
    visitor->visit(visitor->context, &moment->token);
}

ALWAYS_INLINE int64_t player_time_ns(const struct player *player, int64_t own_ns)
{
    return unlikely(player->is_shifted) ? clock_aligned_ns(&player->clock, own_ns) : own_ns;
}

ALWAYS_INLINE int64_t player_end_ns(const struct player *player, const struct event *event)
{
    return player_time_ns(player, event->start_ns + event->duration_ns);
}

/* The player is there, or later. */
ALWAYS_INLINE struct moment player_reach(struct player *player, int64_t ns,
                                         const struct event *event)
{
    player->now_ns = MAX(player->now_ns, ns);
    return (struct moment){player->now_ns, player->index, event->path, event->thread, 0};
}

/* Lets the player go on, if it was waiting for `what`. */
ALWAYS_INLINE void player_wake(struct replay *replay, struct player *player, const void *what)
{
    if (player->sleeps_on == what) {
        player->sleeps_on = NULL;
        replay->woken[replay->woken_end++ & replay->woken_mask] = player;
    }
}

ALWAYS_INLINE struct task *task_new(struct replay *replay, enum interval_kind kind,
                                    struct moment start, int64_t end_ns)
{
    struct task *task = pool_take(&replay->tasks, sizeof *task);
    task->interval.kind = kind;
    task->interval.start = start;
    task->interval.end_ns = MAX(end_ns, start.ns);
    task->interval.wait.kind = WAIT_NONE;
    task->awaited = NULL;
    task->is_unfinished = task->follows_spin = task->is_queued = false;
    return task;
}

ALWAYS_INLINE void task_begin(struct replay *replay, struct task *task)
{
    struct interval *interval = &task->interval;
    if (replay->observer.begins)
        interval->start.token = replay->observer.begins(replay->observer.context, interval);
}

ALWAYS_INLINE void task_await(struct task *task, struct operation *operation)
{
    operation->next_awaited = task->awaited;
    task->awaited = operation;
}

ALWAYS_INLINE int64_t task_waits_from_ns(const struct task *task)
{
    return unlikely(task->follows_spin) ? task->interval.wait.from.ns : task->interval.start.ns;
}

/* Of all that a task waited for, the latest counts. */
ALWAYS_INLINE void task_waited(struct task *task, enum wait_kind kind, const struct moment *until)
{
    struct wait *wait = &task->interval.wait;
    if (until->ns > (wait->kind ? wait->until.ns : task_waits_from_ns(task)) &&
        until->ns <= task->interval.end_ns) {
        if (!task->follows_spin)
            wait->from = task->interval.start;
        wait->kind = kind;
        wait->until = *until;
    }
}

ALWAYS_INLINE struct operation *operation_new(struct replay *replay, enum operation_kind kind,
                                              const struct task *task)
{
    struct operation *operation = pool_take(&replay->operations, sizeof *operation);
    operation->kind = kind;
    operation->state = OP_LOST;
    operation->is_abandoned = operation->is_freed = operation->is_deferred =
        operation->is_uncertain = false;
    operation->sleeper = NULL;
    operation->own.posted = task->interval.start;
    operation->own.posted_end_ns = task->interval.end_ns;
    return operation;
}

/* Whether an operation can end now. */
enum readiness {
    READY,
    READY_IN_TURN, /* once the other ranks have caught up: its partner may have come by then */
    NOT_READY,     /* its partner must have come */
};

/* Whether reading its rows has, which has been reported. */
bool player_has_failed(const struct player *player);

/* calls.c: one row of an MPI call */

void call_take_row(struct replay *replay, struct player *player, struct task *task,
                   const struct mpi_row *row);

/* collectives.c: MPI's and NCCL's, which each member enters in the same order */

/* Seats the player once. A team is at least as large as the number of its seats. */
struct seat *team_join(struct replay *replay, struct player *player, struct key key, uint32_t size);

/* The operation's `is_root` and `own.bytes` are set. */
void collective_enter(struct replay *replay, struct team *team, uint64_t number,
                      const struct role *role, struct operation *operation);
enum readiness collective_readiness(const struct replay *replay, const struct operation *operation);
void collective_sleep(struct player *player, struct instance *instance);

/* Without a task, nobody saw it end. */
void collective_finish(struct replay *replay, struct task *task, struct operation *operation);
void collectives_close(struct replay *replay);
void collectives_visit(struct replay *replay, struct token_visitor *visitor);
void collectives_free(struct replay *replay);

#define MPI_TEAM(communicator) ((struct key){MATCH_COLLECTIVE, (communicator)->index})
#define NCCL_TEAM(hash) ((struct key){MATCH_NCCL, hash})
#define FINALIZE_TEAM ((struct key){MATCH_KINDS, 0})

/* holes.c: where recording was off, or old rows are gone */

static inline const struct skipped_row *skipped_at(const struct player *player, size_t index)
{
    return &g_array_index(player->skipped, struct skipped_row, index);
}

/* Where its rows first may lack something, on its own clock; INT64_MAX for nowhere. */
int64_t first_hole_ns(const struct rank_profile *rank);

/* `skipped` is NULL for a rank whose holes were not counted. */
void holes_init(struct player *player, const GArray *skipped);

/* Takes account of all that was skipped up to `own_ns`. */
void holes_pass(struct replay *replay, struct player *player, int64_t own_ns);

/* gpu.c */

bool gpu_join_teams(struct replay *replay, struct player *player);
void gpu_take_nccl(struct replay *replay, struct player *player, const struct nccl_row *row);
void gpu_take_range(struct player *player, const struct event *range);
void gpu_launch(struct replay *replay, struct player *player, enum table_id table,
                const struct event *row);

/* Returns when the task is next due. */
int64_t gpu_start(struct replay *replay, struct player *player, struct task *task);
void gpu_end(struct player *player, const struct task *task, uint32_t token);

/* Finds what a host's call of CUDA waited for. */
void gpu_explain(const struct player *player, struct task *task);
void gpu_visit(struct gpu_state *gpu, struct token_visitor *visitor);
void gpu_free(struct gpu_state *gpu);
