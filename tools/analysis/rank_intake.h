/* Within profile_build: takes a rank's definition tables into the profile, before its events. */
#pragma once

#include "analysis/scan.h"
#include "analysis/tally.h"

struct builder {
    struct profile *profile;
    struct trace *trace;
    const struct selection *selection;
    const struct onlooker *onlooker;
    struct catalog *catalog;
    GHashTable *origins; /* of each host's clock, by boot id */
    bool totals_are_left_out;
    GPtrArray *durations[MAX_WORKERS]; /* each worker's histograms, by entry */
};

struct rank_state {
    struct builder *builder;
    size_t index; /* in the profile's ranks */
    int rank;
    struct node **nodes; /* by path */
    struct landmarks *landmarks;
    struct tally whole; /* what the workers have handed in */
    struct tally workers[MAX_WORKERS];
    void *onlookers[MAX_WORKERS];
};

static inline struct rank_profile *rank_of(const struct rank_state *state)
{
    return &g_array_index(state->builder->profile->ranks, struct rank_profile, state->index);
}

/* A visitor's `begin_rank`, whose context is the builder. */
void *rank_state_new(void *context, struct group *group, int rank);
void rank_state_free(struct rank_state *state);

/* Frees what that put into a struct rank_profile. */
void rank_profile_clear(void *data);
