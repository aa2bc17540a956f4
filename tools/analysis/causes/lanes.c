#include "analysis/causes/lanes.h"

static int64_t aligned(const struct track *track, int64_t own_ns)
{
    return clock_aligned_ns(track->sums->clock, held_in_limit(own_ns));
}

void track_init(struct track *track, struct rank_sums *sums, uint32_t index)
{
    const struct rank_profile *rank = sums->rank;
    *track = (struct track){.sums = sums,
                            .index = index,
                            .world_rank = rank->process.rank,
                            .places = sums->places,
                            .is_reported = sums->report_index != NOT_REPORTED,
                            .has_holes = rank->view.untimed->len > 0};
    track->shown = (struct window){aligned(track, MAX(rank->view.from_ns, rank->detail_from_ns)),
                                   aligned(track, rank->view.to_ns)};
    struct window work = working_life(rank);
    track->end_ns = aligned(track, work.to_ns);
    track->working = (struct window){MAX(track->shown.from_ns, aligned(track, work.from_ns)),
                                     MIN(track->shown.to_ns, track->end_ns)};
    track->plain = track->has_holes ? (struct window){INT64_MAX, INT64_MIN} : track->working;
}

int64_t track_time_with_holes(const struct track *track, int64_t from_ns, int64_t to_ns)
{
    const struct host_clock *clock = track->sums->clock;
    int64_t ns = view_time_ns(&track->sums->rank->view, clock_own_ns(clock, from_ns),
                              clock_own_ns(clock, to_ns));
    return ns == clock_own_ns(clock, to_ns) - clock_own_ns(clock, from_ns)
               ? to_ns - from_ns
               : CLAMP(ns, 0, to_ns - from_ns);
}

int64_t chain_hidden_time(struct observation *observation, const struct track *track,
                          uint32_t *token, int64_t from_ns, int64_t to_ns)
{
    int64_t ns = track_time_ns(track, track->working, from_ns, to_ns);
    *token = extend_chain(observation, *token, track->sums->first_deed, to_ns - from_ns - ns);
    return ns;
}

uint32_t deed_between(struct observation *observation, struct track *track, const struct site *from,
                      const struct site *to)
{
    struct between {
        struct link link;
        uint32_t deed;
    } *known =
        map_obtain(&track->betweens, (struct key){(uintptr_t)from, (uintptr_t)to}, sizeof *known);
    struct causes *causes = observation->causes;
    if (!known->deed)
        known->deed =
            deed_new(causes, activity_between(&causes->activities, from, to)->index, track->index);
    return known->deed;
}

/* A further thread is taken to start from where the first stands. */
struct lane *lane_new(struct observation *observation, struct track *track,
                      const struct moment *first)
{
    uint32_t thread = first->thread;
    if (thread >= track->lane_count) {
        track->lanes = g_renew(struct lane *, track->lanes, 2 * thread + 1);
        while (track->lane_count <= 2 * thread)
            track->lanes[track->lane_count++] = NULL;
    }
    struct lane *lane = track->lanes[thread] = g_new0(struct lane, 1);
    lane->stretch = ++observation->stretches;
    struct lane *main = track->main;
    if (main) {
        lane->token = lane_publish(observation, track, main, NULL);
        lane->ns = main->ns;
        lane->last_site = main->last_site;
    } else {
        const struct rank_profile *rank = track->sums->rank;
        lane->ns = MIN(first->ns, aligned(track, rank->process.start_ns - rank->origin_ns));
        track->main = lane;
    }
    return lane;
}

/* Adds what the lane has used so far to its top range, or takes it off: the difference remains. */
static void reckon_top(struct lane *lane, uint64_t sign)
{
    lane->top->mpi_ns += sign * lane->run.mpi_ns;
    lane->top->gpu_wait_ns += sign * lane->run.gpu_wait_ns;
}

void lane_push(struct lane *lane, struct place *place, bool is_range)
{
    if (unlikely(lane->range_count == lane->range_capacity))
        lane->ranges =
            g_renew(struct place *, lane->ranges, lane->range_capacity = 2 * lane->range_count + 4);
    lane->range = lane->ranges[lane->range_count++] = place;
    if (is_range && !lane->top) {
        lane->top = map_obtain(&lane->usages, usage_key(node_top(place->activity->node)),
                               sizeof(struct usage));
        lane->top_ns = lane->ns;
        reckon_top(lane, UINT64_MAX);
    }
}

/* Ranges of different NVTX domains need not end innermost first. */
void lane_pop(const struct track *track, struct lane *lane, const struct place *place)
{
    unsigned last = --lane->range_count;
    struct place *moved = lane->ranges[last];
    for (unsigned i = last; unlikely(moved != place);) {
        struct place *below = lane->ranges[--i];
        lane->ranges[i] = moved;
        moved = below;
    }
    lane->range = last ? lane->ranges[last - 1] : NULL;
    if (!last && lane->top) {
        reckon_top(lane, 1);
        lane->top->ns += (uint64_t)working_ns(track, lane->top_ns, lane->ns);
        lane->top = NULL;
    }
}

/* A rank's usage is the mean over the threads that call MPI or wait for a GPU, or over all if none
 * does. */
static void add_usage(struct rank_sums *sums, struct key key, const struct usage *own,
                      bool is_active)
{
    struct usage *usage = map_obtain(&sums->usages, key, sizeof *usage);
    if (is_active != usage->is_active) {
        if (!is_active)
            return;
        usage->ns = usage->mpi_ns = usage->gpu_wait_ns = usage->threads = 0;
        usage->is_active = true;
    }
    usage->threads++;
    usage->ns += own->ns;
    usage->mpi_ns += own->mpi_ns;
    usage->gpu_wait_ns += own->gpu_wait_ns;
}

void track_finish(struct track *track)
{
    uint64_t life_ns = (uint64_t)track_time_ns(track, track->working, INT64_MIN, INT64_MAX);
    add_usage(track->sums, usage_key(NULL), &(struct usage){.ns = life_ns}, false);
    for (uint32_t thread = 0; thread < track->lane_count; thread++) {
        struct lane *lane = track->lanes[thread];
        if (!lane)
            continue;
        bool is_active = lane->run.mpi_ns || lane->run.gpu_wait_ns;
        lane->run.ns = life_ns;
        add_usage(track->sums, usage_key(NULL), &lane->run, is_active);
        g_autoptr(GPtrArray) usages = map_list(&lane->usages);
        for (size_t i = 0; i < usages->len; i++) {
            const struct usage *usage = usages->pdata[i];
            add_usage(track->sums, usage->link.key, usage, is_active);
        }
        map_destroy(&lane->usages, g_free);
        g_free(lane->ranges);
        g_free(lane);
    }
    g_free(track->lanes);
    map_destroy(&track->betweens, g_free);
}
