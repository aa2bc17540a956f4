/* Plays the ranks of a profile against one another, in bounded memory: pairs sends with receives,
 * joins collectives, and finds what each call waited for. Ranks outside the profile count as
 * untraced. The profile's view is not applied: an observer sees the whole run.
 *
 * Times are aligned and count from the run's start. Each thread's come in order, and a cause comes
 * before its effect; beyond that, ranks run ahead of one another. */
#pragma once

#include "analysis/causes/clocks.h"
#include "analysis/causes/communicators.h"
#include "analysis/loading.h"

/* Where a thread or a GPU stream was at some time. */
struct moment {
    int64_t ns;
    uint32_t rank; /* index in the profile's ranks */
    uint32_t path;
    uint32_t thread; /* for GPU work, the one that launched it */
    uint32_t token;  /* the observer's own; see `begins` */
};

enum interval_kind {
    INTERVAL_MPI,
    INTERVAL_POLLS, /* a run of fruitless polls, which may overlap other intervals */
    INTERVAL_RANGE,
    INTERVAL_CUDA, /* a host's call of CUDA */
    INTERVAL_GPU,  /* a kernel, copy or memset */
};

enum wait_kind {
    WAIT_NONE,
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_COLLECTIVE, /* also of an NCCL kernel, so on a GPU */
    WAIT_GPU,
};

/* `from` is the call's start, or earlier where the thread did nothing but poll just before. `until`
 * lies between that and the call's end. */
struct wait {
    enum wait_kind kind;
    struct moment from;
    struct moment until; /* the start of the late call; for WAIT_GPU, the end of the GPU's work */
};

struct interval {
    enum interval_kind kind;
    struct moment start;
    int64_t end_ns;
    struct wait wait; /* known when it ends */
    /* Polls: the time inside them, and whether the thread did nothing else. */
    int64_t busy_ns;
    bool is_spin;
    /* GPU work: what let it start, the later of its launch and the end of earlier work. */
    struct moment after;
};

/* It never ends before it starts: where the clocks' error would have it so, the end is put off. */
struct message {
    struct moment sent; /* the start of the call that posted the send */
    int64_t sent_end_ns;
    struct moment received; /* the start of the call that completed the receive */
    int64_t received_end_ns;
    int64_t bytes;
};

/* A part in a collective. No member that takes leaves before all that give have entered. */
struct attendance {
    uint32_t rank;
    bool gives, takes;
    int64_t entered_ns, left_ns;
};

enum replay_scope {
    REPLAY_MESSAGES, /* only what matching needs; waits are then incomplete */
    REPLAY_ALL,      /* also polls, ranges, CUDA calls and GPU work */
};

enum {
    PAUSE_STEPS = 4096
};

/* Any function may be NULL. They are called on the thread that runs the replay. */
struct observer {
    void *context;
    /* The result is the token of its start, and comes back in every copy of that moment. */
    uint32_t (*begins)(void *context, const struct interval *interval);
    /* For GPU work, the result is the token of its end. */
    uint32_t (*ends)(void *context, const struct interval *interval);
    /* The result is the token of the moment at which a thread launches GPU work. */
    uint32_t (*launches)(void *context, const struct moment *moment);
    /* Each MPI row, after its call's `begins`. `comm` is NULL if it has none that is known. */
    void (*row)(void *context, const struct mpi_row *row, const struct membership *comm);
    void (*message)(void *context, const struct message *message);
    /* A collective, as far as it was seen, when all have left it. */
    void (*collective)(void *context, const struct attendance *members, size_t count);
    /* After about PAUSE_STEPS events: a time at which replay_visit_tokens may be called. */
    void (*pauses)(void *context);
};

/* Of one rank. A message is counted at both its ends, and a collective for each member. */
struct match_counts {
    uint64_t seen, matched;
};

enum match_kind {
    MATCH_SEND,
    MATCH_RECEIVE,
    MATCH_COLLECTIVE,
    MATCH_NCCL,
    MATCH_KINDS,
};

/* Without `clocks`, times stay as recorded. NULL after reporting an error. */
struct replay *replay_new(struct trace *trace, const struct profile *profile,
                          const struct clocks *clocks, enum replay_scope scope);
void replay_free(struct replay *replay);

/* Once. False after reporting an error. */
bool replay_run(struct replay *replay, const struct observer *observer);

/* After the run: one for each enum match_kind. */
const struct match_counts *replay_counts(const struct replay *replay, size_t rank_index);

/* Every token that may yet come back. `visit` may change it. */
void replay_visit_tokens(struct replay *replay, void (*visit)(void *context, uint32_t *token),
                         void *context);
