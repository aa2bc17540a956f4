/* A lane is a thread, as the analysis follows it: it has done something or other at every time, and
 * that goes onto its chain and into its usage. */
#pragma once

#include "analysis/causes/blame.h"
#include "analysis/causes/efficiency.h"

struct lane {
    uint32_t token;
    unsigned calls_open;
    int64_t ns;       /* up to where its chain and `loose_ns` reach */
    int64_t loose_ns; /* outside all ranges, and not on the chain until the next call names it */
    uint64_t stretch; /* its steps of this number are its alone yet, and may grow */
    const struct site *last_site;
    struct place *call; /* the MPI call that it is in, or was in last */
    int64_t call_end_ns;
    struct place *range; /* the innermost that is open */
    struct usage run;

    struct place **ranges; /* all that are open, CUDA calls too */
    unsigned range_count, range_capacity;
    struct usage *top; /* of the outermost range */
    int64_t top_ns;    /* when that began */
    struct map usages;
};

/* A rank, as the analysis follows it. Windows are in aligned time, and less the view's holes. */
struct track {
    struct lane **lanes; /* by thread; NULL until it does something */
    uint32_t lane_count;
    bool has_holes, is_reported;
    struct place *places;
    struct window plain;   /* where all time counts: `working`, unless that has holes */
    struct window shown;   /* by the report */
    struct window working; /* the part of that between MPI_Init and MPI_Finalize */
    int64_t end_ns;        /* of its work, whatever the report shows */
    struct rank_sums *sums;
    uint32_t index;
    int world_rank;
    struct lane *main;
    struct map betweens; /* the deeds of its work outside ranges, by the two sites */
};

struct observation {
    struct causes *causes;
    struct wait_listener listener;
    struct replay *replay;
    struct track *tracks;
    struct trail trail;
    struct comparison comparison;
    uint64_t stretches;
    struct moment last_gpu_work;
    /* Of the MPI call that has just begun; no place if the report does not show it. */
    struct place *place;
    const struct track *track;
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

struct lane *lane_new(struct observation *observation, struct track *track,
                      const struct moment *first);

ALWAYS_INLINE struct lane *lane_of(struct observation *observation, struct track *track,
                                   const struct moment *moment)
{
    return likely(moment->thread < track->lane_count && track->lanes[moment->thread])
               ? track->lanes[moment->thread]
               : lane_new(observation, track, moment);
}

ALWAYS_INLINE uint32_t extend_chain(struct observation *observation, uint32_t token, uint32_t deed,
                                    int64_t ns)
{
    return likely(ns > 0) ? trail_add(&observation->trail, (struct step){token, deed, ns}) : token;
}

ALWAYS_INLINE bool is_plain(const struct track *track, int64_t from_ns, int64_t to_ns)
{
    return likely(from_ns >= track->plain.from_ns && to_ns < track->plain.to_ns);
}

ALWAYS_INLINE int64_t working_ns(const struct track *track, int64_t from_ns, int64_t to_ns)
{
    return is_plain(track, from_ns, to_ns) ? to_ns - from_ns
                                           : track_time_ns(track, track->working, from_ns, to_ns);
}

/* Puts what does not count of a stretch of time onto the chain, and returns the rest. */
int64_t chain_hidden_time(struct observation *observation, const struct track *track,
                          uint32_t *token, int64_t from_ns, int64_t to_ns);

/* Of the time up to `to_ns`, `ns` counts, and goes to what the lane is doing. */
ALWAYS_INLINE void lane_spend(struct observation *observation, struct lane *lane, int64_t ns,
                              int64_t to_ns)
{
    lane->ns = to_ns;
    struct place *range = lane->range;
    if (lane->calls_open) {
        lane->call->working_ns += (uint64_t)ns;
        lane->run.mpi_ns += (uint64_t)ns;
        lane->token = extend_chain(observation, lane->token, lane->call->deed, ns);
    } else if (!range) {
        lane->loose_ns += ns;
    } else if (range->stretch == lane->stretch) {
        observation->trail.steps[range->step].ns += ns;
    } else if (ns > 0) {
        range->stretch = lane->stretch;
        range->step = lane->token = extend_chain(observation, lane->token, range->deed, ns);
    }
}

/* The lane goes on until `to_ns`, which is no earlier than where it stands. */
ALWAYS_INLINE void lane_advance(struct observation *observation, const struct track *track,
                                struct lane *lane, int64_t to_ns)
{
    lane_spend(observation, lane,
               is_plain(track, lane->ns, to_ns)
                   ? to_ns - lane->ns
                   : chain_hidden_time(observation, track, &lane->token, lane->ns, to_ns),
               to_ns);
}

uint32_t deed_between(struct observation *observation, struct track *track, const struct site *from,
                      const struct site *to);

/* Makes the lane's chain whole, for others to take up. `next` is the MPI call that it has come to,
 * or NULL. */
ALWAYS_INLINE uint32_t lane_publish(struct observation *observation, struct track *track,
                                    struct lane *lane, struct place *next)
{
    if (lane->loose_ns > 0) {
        if (next && unlikely(next->last_site != lane->last_site || !next->last_between)) {
            next->last_site = lane->last_site;
            next->last_between = deed_between(observation, track, lane->last_site, next->site);
        }
        uint32_t deed =
            next ? next->last_between : deed_between(observation, track, lane->last_site, NULL);
        lane->token = extend_chain(observation, lane->token, deed, lane->loose_ns);
        lane->loose_ns = 0;
    }
    lane->stretch = ++observation->stretches;
    return lane->token;
}

/* It takes up the chain that ends at `moment`. */
ALWAYS_INLINE void lane_follow(struct observation *observation, struct lane *lane,
                               const struct moment *moment)
{
    /* A lane that was polling may be past that time already. */
    int64_t lag_ns = lane->call ? lane->ns - moment->ns : 0;
    lane->token = unlikely(lag_ns > 0)
                      ? extend_chain(observation, moment->token, lane->call->deed, lag_ns)
                      : moment->token;
    lane->ns = MAX(lane->ns, moment->ns);
    lane->loose_ns = 0;
    lane->stretch = ++observation->stretches;
}

void lane_push(struct lane *lane, struct place *place, bool is_range);
void lane_pop(const struct track *track, struct lane *lane, const struct place *place);
