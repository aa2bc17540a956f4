#include "analysis/causes/lanes.h"

static int64_t aligned(const struct track *track, int64_t own_ns)
{
    return clock_aligned_ns(track->sums->clock, CLAMP(own_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS));
}

void track_init(struct track *track, struct rank_sums *sums, uint32_t index)
{
    const struct rank_profile *rank = sums->rank;
    *track = (struct track){.sums = sums, .index = index, .has_holes = rank->view.untimed->len > 0};
    track->shown = (struct window){aligned(track, MAX(rank->view.from_ns, rank->detail_from_ns)),
                                   aligned(track, rank->view.to_ns)};
    struct window work = working_life(rank);
    track->end_ns = aligned(track, work.to_ns);
    track->working = (struct window){MAX(track->shown.from_ns, aligned(track, work.from_ns)),
                                     MIN(track->shown.to_ns, track->end_ns)};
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

/* A further thread is taken to start from where the first stands. */
struct lane *lane_new(struct observation *observation, struct track *track, uint32_t thread)
{
    if (thread >= track->lane_count) {
        track->lanes = g_renew(struct lane *, track->lanes, 2 * thread + 1);
        while (track->lane_count <= 2 * thread)
            track->lanes[track->lane_count++] = NULL;
    }
    struct lane *lane = track->lanes[thread] = g_new0(struct lane, 1);
    lane->ranges = g_array_new(false, false, sizeof(uint32_t));
    lane->stretch = ++observation->stretches;
    lane->last_call_ns = INT64_MIN;
    struct lane *main = track->main;
    if (main) {
        lane->token = lane_publish(observation, track, main, NULL);
        lane->ns = main->ns;
        lane->last_site = main->last_site;
    } else {
        const struct rank_profile *rank = track->sums->rank;
        lane->ns = aligned(track, rank->process.start_ns - rank->origin_ns);
        track->main = lane;
    }
    return lane;
}

static struct node *node_at(const struct track *track, uint32_t path)
{
    return track->sums->rank->nodes->pdata[path];
}

void lane_push(const struct track *track, struct lane *lane, uint32_t path, bool is_range)
{
    g_array_append_val(lane->ranges, path);
    lane->range = &track->sums->places[path];
    if (is_range && !lane->top)
        lane->top = map_obtain(&lane->usages, usage_key(node_top(node_at(track, path))),
                               sizeof(struct usage));
}

/* Ranges of different NVTX domains need not end innermost first. */
void lane_pop(const struct track *track, struct lane *lane, uint32_t path)
{
    uint32_t *paths = (uint32_t *)lane->ranges->data;
    unsigned last = lane->ranges->len - 1;
    for (uint32_t i = last, moved = paths[last]; moved != path;) {
        uint32_t below = paths[--i];
        paths[i] = moved;
        moved = below;
    }
    g_array_set_size(lane->ranges, last);
    lane->range = last ? &track->sums->places[paths[last - 1]] : NULL;
    if (!last)
        lane->top = NULL;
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
        g_array_unref(lane->ranges);
        g_free(lane);
    }
    g_free(track->lanes);
}
