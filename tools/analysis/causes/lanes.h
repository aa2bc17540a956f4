/* A lane is a thread, as the analysis follows it: it has done something or other at every time, and
 * that goes onto its chain and into its usage. */
#pragma once

#include "analysis/causes/blame.h"
#include "analysis/causes/efficiency.h"

struct lane {
    uint32_t token;
    int64_t ns;       /* up to where all is accounted for */
    uint64_t stretch; /* its steps of this number are its alone yet, and may grow */
    int64_t loose_ns; /* outside all ranges, and not on the chain until the next call names it */
    const struct site *last_site;
    int64_t last_call_ns;

    struct place *call; /* the MPI call that it is in */
    unsigned calls_open;
    GArray *ranges;      /* uint32_t: the paths of its open ranges and CUDA calls */
    struct place *range; /* the innermost */
    struct usage *top;   /* of the outermost range */
    struct usage run;
    struct map usages;
};

/* A rank, as the analysis follows it. */
struct track {
    struct rank_sums *sums;
    uint32_t index;
    /* In aligned time, and less the holes of its view. */
    struct window shown;   /* by the report */
    struct window working; /* the part of that between MPI_Init and MPI_Finalize */
    bool has_holes;
    int64_t end_ns;      /* of its work, whatever the report shows */
    struct lane **lanes; /* by thread; NULL until it does something */
    uint32_t lane_count;
    struct lane *main;
};

struct observation {
    struct causes *causes;
    struct wait_listener listener;
    struct replay *replay;
    struct track *tracks;
    struct trail trail;
    struct comparison comparison;
    uint64_t stretches;
    bool call_is_shown; /* the one that has just begun */
    struct moment last_gpu_work;
};

void track_init(struct track *track, struct rank_sums *sums, uint32_t index);

/* Adds its lanes' usage to the rank's, and frees them. */
void track_finish(struct track *track);

int64_t track_time_with_holes(const struct track *track, int64_t from_ns, int64_t to_ns);

ALWAYS_INLINE int64_t track_time_ns(const struct track *track, struct window window,
                                    int64_t from_ns, int64_t to_ns)
{
    from_ns = MAX(from_ns, window.from_ns);
    to_ns = MAX(from_ns, MIN(to_ns, window.to_ns));
    return unlikely(track->has_holes) ? track_time_with_holes(track, from_ns, to_ns)
                                      : to_ns - from_ns;
}

struct lane *lane_new(struct observation *observation, struct track *track, uint32_t thread);

ALWAYS_INLINE struct lane *lane_of(struct observation *observation, struct track *track,
                                   uint32_t thread)
{
    return likely(thread < track->lane_count && track->lanes[thread])
               ? track->lanes[thread]
               : lane_new(observation, track, thread);
}

ALWAYS_INLINE uint32_t extend_chain(struct observation *observation, uint32_t token,
                                    uint32_t activity, uint32_t rank, int64_t ns)
{
    if (unlikely(ns <= 0))
        return token;
    observation->comparison.allowance += 4;
    return trail_add(&observation->trail, (struct step){token, activity, rank, ns});
}

/* Adds the time up to `ns` to the lane's usage, and returns the part of it that counts. */
ALWAYS_INLINE int64_t lane_use(const struct track *track, struct lane *lane, int64_t ns)
{
    int64_t working_ns = track_time_ns(track, track->working, lane->ns, ns);
    uint64_t mpi_ns = lane->calls_open ? (uint64_t)working_ns : 0;
    lane->run.mpi_ns += mpi_ns;
    if (lane->top) {
        lane->top->ns += (uint64_t)working_ns;
        lane->top->mpi_ns += mpi_ns;
    }
    lane->ns = ns;
    return working_ns;
}

/* The lane goes on with what it is doing until `ns`. */
ALWAYS_INLINE void lane_advance(struct observation *observation, const struct track *track,
                                struct lane *lane, int64_t ns)
{
    int64_t whole_ns = ns - lane->ns;
    if (unlikely(whole_ns <= 0))
        return;
    int64_t working_ns = lane_use(track, lane, ns);
    if (unlikely(working_ns < whole_ns))
        lane->token = extend_chain(observation, lane->token, ACTIVITY_HIDDEN, track->index,
                                   whole_ns - working_ns);
    struct place *place = lane->calls_open ? lane->call : lane->range;
    if (!place) {
        lane->loose_ns += working_ns;
        return;
    }
    place->working_ns += (uint64_t)working_ns;
    if (place->stretch == lane->stretch) {
        observation->trail.steps[place->step].ns += working_ns;
    } else if (working_ns > 0) {
        place->stretch = lane->stretch;
        place->step = lane->token = extend_chain(observation, lane->token, place->activity->index,
                                                 track->index, working_ns);
    }
}

/* Makes the lane's chain whole, for others to take up. `next` is the MPI call that it has come to,
 * or NULL. */
ALWAYS_INLINE uint32_t lane_publish(struct observation *observation, const struct track *track,
                                    struct lane *lane, struct place *next)
{
    if (lane->loose_ns) {
        uint32_t between = next && next->last_site == lane->last_site ? next->last_between : 0;
        if (unlikely(!between))
            between = activity_between(&observation->causes->activities, lane->last_site,
                                       next ? next->activity->site : NULL)
                          ->index;
        if (next) {
            next->last_site = lane->last_site;
            next->last_between = between;
        }
        lane->token = extend_chain(observation, lane->token, between, track->index, lane->loose_ns);
        lane->loose_ns = 0;
    }
    lane->stretch = ++observation->stretches;
    return lane->token;
}

/* It takes up the chain that ends at `moment`. */
ALWAYS_INLINE void lane_follow(struct observation *observation, const struct track *track,
                               struct lane *lane, const struct moment *moment)
{
    /* A lane that was polling is past that time already. */
    int64_t lag_ns = lane->ns - moment->ns;
    if (likely(lag_ns < 0))
        lane_use(track, lane, moment->ns);
    lane->token = moment->token;
    lane->loose_ns = 0;
    lane->stretch = ++observation->stretches;
    if (unlikely(lag_ns > 0))
        lane->token = extend_chain(observation, lane->token,
                                   lane->call ? lane->call->activity->index : ACTIVITY_HIDDEN,
                                   track->index, lag_ns);
}

void lane_push(const struct track *track, struct lane *lane, uint32_t path, bool is_range);
void lane_pop(const struct track *track, struct lane *lane, uint32_t path);
