/* Follows the replay, and adds up all that the tables of causes show. */
#include <string.h>

#include "analysis/causes/lanes.h"

/* For comparing chains, between two pauses: some for each step of the replay. */
enum {
    ALLOWANCE_STEPS = 4 * PAUSE_STEPS
};

ALWAYS_INLINE struct place *place_of(const struct track *track, const struct moment *moment)
{
    return &track->places[moment->path];
}

/* GPU work */

static uint32_t chain_gpu_time(struct observation *observation, const struct track *track,
                               struct moment from, int64_t to_ns, uint32_t deed)
{
    int64_t ns = chain_hidden_time(observation, track, &from.token, from.ns, to_ns);
    return extend_chain(observation, from.token, deed, ns);
}

static void cover_gpu_time(const struct track *track, const struct node *range, enum gpu_use use,
                           const struct interval *work)
{
    struct usage *usage = map_obtain(&track->sums->usages, usage_key(range), sizeof *usage);
    struct cover *covers[] = {&usage->gpu_busy, &usage->compute};
    for (int i = 0; i < (use == GPU_COMPUTE ? 2 : 1); i++) {
        int64_t from_ns = cover_extend(covers[i], work->start.ns, work->end_ns);
        covers[i]->ns += (uint64_t)track_time_ns(track, track->working, from_ns, work->end_ns);
    }
}

static uint32_t begin_gpu_work(struct observation *observation, const struct track *track,
                               const struct interval *work)
{
    const struct node *node = place_of(track, &work->start)->activity->node;
    cover_gpu_time(track, NULL, node->entry->use, work);
    const struct node *top = node_top(node);
    if (top != node && !entry_is_mpi(top->entry))
        cover_gpu_time(track, top, node->entry->use, work);
    return chain_gpu_time(observation, track, work->after, work->start.ns,
                          track->sums->first_deed + ACTIVITY_QUEUE);
}

static uint32_t launches(void *context, const struct moment *moment)
{
    struct observation *observation = context;
    struct track *track = &observation->tracks[moment->rank];
    struct lane *lane = lane_of(observation, track, moment);
    lane_advance(observation, track, lane, moment->ns);
    return lane_publish(observation, track, lane, NULL);
}

/* Threads */

/* A join leaves no trace. MPI_Finalize, at least, comes after every thread's last call. */
static void join_threads(struct observation *observation, struct track *track, struct lane *lane)
{
    for (uint32_t thread = 0; thread < track->lane_count; thread++) {
        struct lane *other = track->lanes[thread];
        if (other && other->call && other->call_end_ns > lane->ns) {
            struct moment end = {.ns = other->ns,
                                 .token = lane_publish(observation, track, other, NULL)};
            lane_follow(observation, lane, &end);
        }
    }
}

/* Polls between other work count as time in MPI, but stay off the chain. */
static void count_polls(const struct track *track, struct lane *lane, const struct interval *polls)
{
    double share = (double)polls->busy_ns / (double)(polls->end_ns - polls->start.ns);
    uint64_t ns = (uint64_t)(share * (double)working_ns(track, polls->start.ns, polls->end_ns));
    lane->run.mpi_ns += ns;
    place_of(track, &polls->start)->working_ns += ns;
}

ALWAYS_INLINE uint32_t begin_call(struct observation *observation, struct track *track,
                                  struct lane *lane, const struct moment *start, bool is_shown)
{
    struct place *place = place_of(track, start);
    observation->place = is_shown && track->is_reported ? place : NULL;
    observation->track = track;
    lane->call = place;
    lane->calls_open++;
    return lane_publish(observation, track, lane, place);
}

NOINLINE static uint32_t begin_any(struct observation *observation, struct track *track,
                                   const struct interval *interval)
{
    if (interval->kind == INTERVAL_GPU)
        return begin_gpu_work(observation, track, interval);
    const struct moment *start = &interval->start;
    struct lane *lane = lane_of(observation, track, start);
    if (unlikely(start->ns == track->end_ns))
        join_threads(observation, track, lane);
    lane_advance(observation, track, lane, start->ns);
    if (interval->kind == INTERVAL_RANGE || interval->kind == INTERVAL_CUDA) {
        lane_push(lane, place_of(track, start), interval->kind == INTERVAL_RANGE);
        return interval->kind == INTERVAL_CUDA ? lane_publish(observation, track, lane, NULL) : 0;
    }
    if (interval->kind == INTERVAL_MPI || interval->is_spin)
        return begin_call(observation, track, lane, start,
                          track_time_ns(track, track->shown, start->ns, start->ns + 1) > 0);
    count_polls(track, lane, interval);
    return 0;
}

static uint32_t begins(void *context, const struct interval *interval)
{
    struct observation *observation = context;
    const struct moment *start = &interval->start;
    struct track *track = &observation->tracks[start->rank];
    struct lane *lane = start->thread < track->lane_count ? track->lanes[start->thread] : NULL;
    /* Nearly every call comes this way. */
    if (unlikely(interval->kind != INTERVAL_MPI || !lane || lane->calls_open ||
                 !is_plain(track, lane->ns, start->ns)))
        return begin_any(observation, track, interval);
    lane_spend(observation, lane, start->ns - lane->ns, start->ns);
    return begin_call(observation, track, lane, start, true);
}

ALWAYS_INLINE int64_t count_wait(struct observation *observation, const struct track *track,
                                 const struct interval *interval)
{
    const struct wait *wait = &interval->wait;
    struct rank_sums *sums = track->sums;
    if (!track->is_reported)
        return 0;
    if (observation->listener.waited && interval->kind != INTERVAL_GPU)
        observation->listener.waited(
            observation->listener.context, sums->report_index, interval->start.thread,
            clock_own_ns(sums->clock, wait->from.ns), wait->until.ns - wait->from.ns);
    int64_t ns = track_time_ns(track, track->shown, wait->from.ns, wait->until.ns);
    if (ns > 0)
        blame(observation->causes, &observation->trail, &observation->comparison, interval, ns);
    sums->wait_ns += wait->kind == WAIT_GPU ? 0 : (uint64_t)ns;
    return ns;
}

static uint32_t end_gpu_work(struct observation *observation, const struct track *track,
                             const struct interval *work)
{
    if (work->wait.kind)
        count_wait(observation, track, work);
    uint32_t token =
        chain_gpu_time(observation, track, work->wait.kind ? work->wait.until : work->start,
                       work->end_ns, place_of(track, &work->start)->deed);
    if (work->end_ns > observation->last_gpu_work.ns && work->end_ns <= track->end_ns)
        observation->last_gpu_work = (struct moment){.ns = work->end_ns, .token = token};
    return token;
}

static void end_range(struct observation *observation, const struct track *track, struct lane *lane,
                      const struct interval *range)
{
    /* What a CUDA-aware MPI waits for is part of its own time. */
    if (unlikely(range->wait.kind) && !lane->calls_open) {
        const struct wait *wait = &range->wait;
        count_wait(observation, track, range);
        lane->run.gpu_wait_ns += (uint64_t)working_ns(track, wait->from.ns, wait->until.ns);
        lane_follow(observation, lane, &wait->until);
    }
    lane_advance(observation, track, lane, range->end_ns);
    lane_pop(track, lane, place_of(track, &range->start));
}

ALWAYS_INLINE void end_call(const struct track *track, struct lane *lane,
                            const struct interval *call)
{
    lane->call_end_ns = call->end_ns;
    lane->calls_open--;
    lane->last_site = place_of(track, &call->start)->site;
}

NOINLINE static uint32_t end_any(struct observation *observation, const struct track *track,
                                 const struct interval *interval)
{
    if (interval->kind == INTERVAL_GPU)
        return end_gpu_work(observation, track, interval);
    struct lane *lane = track->lanes[interval->start.thread];
    if (interval->kind == INTERVAL_RANGE || interval->kind == INTERVAL_CUDA) {
        end_range(observation, track, lane, interval);
    } else if (interval->kind == INTERVAL_MPI || interval->is_spin) {
        if (interval->wait.kind) {
            place_of(track, &interval->start)->wait_ns +=
                (uint64_t)count_wait(observation, track, interval);
            lane->run.mpi_ns +=
                (uint64_t)working_ns(track, lane->ns, MAX(lane->ns, interval->wait.until.ns));
            lane_follow(observation, lane, &interval->wait.until);
        }
        lane_advance(observation, track, lane, interval->end_ns);
        end_call(track, lane, interval);
    }
    return 0;
}

static uint32_t ends(void *context, const struct interval *interval)
{
    struct observation *observation = context;
    const struct track *track = &observation->tracks[interval->start.rank];
    if (interval->kind != INTERVAL_MPI || interval->wait.kind)
        return end_any(observation, track, interval);
    struct lane *lane = track->lanes[interval->start.thread];
    if (unlikely(!lane->calls_open || !is_plain(track, lane->ns, interval->end_ns)))
        return end_any(observation, track, interval);
    lane_spend(observation, lane, interval->end_ns - lane->ns, interval->end_ns);
    end_call(track, lane, interval);
    return 0;
}

/* Messages */

ALWAYS_INLINE void add_traffic(struct traffic *traffic, int64_t bytes)
{
    traffic->messages++;
    traffic->bytes += (uint64_t)bytes;
}

NOINLINE static void count_traffic(const struct observation *observation, const struct mpi_row *row,
                                   const struct membership *comm)
{
    struct causes *causes = observation->causes;
    struct place *place = observation->place;
    if (unlikely(!place->sizes)) {
        struct traffic **sizes = &causes->sizes[place->activity->node->entry->index];
        place->sizes = *sizes = *sizes ? *sizes : g_new0(struct traffic, SIZE_CLASSES);
    }
    add_traffic(&place->sizes[row->bytes ? g_bit_storage((gulong)row->bytes) : 0], row->bytes);
    int peer = row->event.flags & FLAG_SEND && comm ? world_rank(comm, row->peer) : -1;
    if (peer >= 0) {
        struct key key = {(uint64_t)observation->track->world_rank, (uint64_t)peer};
        if (!place->last_pair || memcmp(&place->last_pair->link.key, &key, sizeof key) != 0)
            place->last_pair = map_obtain(&causes->pairs, key, sizeof(struct pair_sum));
        add_traffic(&place->last_pair->traffic, row->bytes);
    }
}

/* A message counts where the summary counts its bytes, even if it has none. */
static void take_row(void *context, const struct mpi_row *row, const struct membership *comm)
{
    const struct observation *observation = context;
    uint16_t flags = row->event.flags;
    bool counts = row->bytes > 0 ||
                  (row->bytes == 0 && row->peer >= 0 &&
                   ((flags & (FLAG_SEND | FLAG_COMPLETES)) == FLAG_SEND ||
                    (flags & (FLAG_RECEIVE | FLAG_POSTS)) == FLAG_RECEIVE) &&
                   !(flags & (FLAG_FAILED | FLAG_CANCELLED | FLAG_FREES | FLAG_UNFINISHED)));
    if (counts && observation->place)
        count_traffic(observation, row, comm);
}

/* The whole */

static void visit_tokens(void *holder, token_visit *visit, void *context)
{
    struct observation *observation = holder;
    replay_visit_tokens(observation->replay, visit, context);
    visit(context, &observation->last_gpu_work.token);
    for (size_t i = 0; i < observation->causes->rank_count; i++) {
        const struct track *track = &observation->tracks[i];
        for (uint32_t thread = 0; thread < track->lane_count; thread++)
            if (track->lanes[thread]) {
                visit(context, &track->lanes[thread]->token);
                track->lanes[thread]->stretch = ++observation->stretches;
            }
    }
}

static void pauses(void *context)
{
    struct observation *observation = context;
    observation->comparison.allowance += ALLOWANCE_STEPS;
    trail_compact(&observation->trail, observation->causes->deeds->len, visit_tokens, observation);
}

/* The critical path ends with the rank that works longest, on its thread or GPU that does. */
static uint32_t find_last_step(struct observation *observation)
{
    struct track *last = NULL;
    for (size_t i = 0; i < observation->causes->rank_count; i++) {
        struct track *track = &observation->tracks[i];
        if (track->main && (!last || track->end_ns > last->end_ns))
            last = track;
    }
    if (!last)
        return observation->last_gpu_work.token;
    struct lane *lane = last->main;
    for (uint32_t thread = 0; thread < last->lane_count; thread++)
        if (last->lanes[thread] && last->lanes[thread]->ns > lane->ns)
            lane = last->lanes[thread];
    if (observation->last_gpu_work.ns > lane->ns && observation->last_gpu_work.ns <= last->end_ns)
        lane_follow(observation, lane, &observation->last_gpu_work);
    lane_advance(observation, last, lane, MAX(lane->ns, last->end_ns));
    return lane_publish(observation, last, lane, NULL);
}

static void sum_critical_path(struct observation *observation)
{
    struct causes *causes = observation->causes;
    for (uint32_t token = find_last_step(observation); token;) {
        const struct step *step = &observation->trail.steps[token];
        token = step->before;
        struct deed deed = deed_at(causes, step->deed);
        if (deed.activity == ACTIVITY_HIDDEN)
            continue;
        struct path_sum *sum =
            map_obtain(&causes->critical_path, (struct key){deed.activity, deed.rank}, sizeof *sum);
        sum->ns += (uint64_t)step->ns;
        causes->ranks[deed.rank].critical_ns += (uint64_t)step->ns;
        causes->critical_ns += (uint64_t)step->ns;
    }
}

static bool follow_replay(struct observation *observation, struct trace *trace)
{
    struct causes *causes = observation->causes;
    struct replay *replay = replay_new(trace, causes->job, causes->clocks, REPLAY_ALL);
    if (!(observation->replay = replay))
        return false;
    trail_grow(&observation->trail);
    bool ok = replay_run(replay, &(struct observer){observation, begins, ends, launches, take_row,
                                                    .pauses = pauses});
    if (ok)
        sum_critical_path(observation);
    for (size_t i = 0; i < causes->rank_count; i++)
        memcpy(causes->ranks[i].counts, replay_counts(replay, i), sizeof causes->ranks[i].counts);
    replay_free(replay);
    g_free(observation->trail.steps);
    g_free(observation->comparison.by_activity);
    g_free(observation->comparison.touched);
    return ok;
}

bool causes_observe(struct causes *causes, struct report *report)
{
    g_autofree struct track *tracks = g_new(struct track, causes->rank_count);
    struct observation observation = {
        .causes = causes,
        .listener = report->listener,
        .tracks = tracks,
        .comparison.allowance = 64 * (uint64_t)ALLOWANCE_STEPS,
        .last_gpu_work.ns = INT64_MIN,
    };
    for (uint32_t i = 0; i < causes->rank_count; i++)
        track_init(&tracks[i], &causes->ranks[i], i);
    /* With ranges alone, nothing waits. */
    bool ok = !(causes->has_mpi || causes->has_gpus || causes->has_nccl) ||
              follow_replay(&observation, report->trace);
    for (size_t i = 0; i < causes->rank_count; i++)
        track_finish(&tracks[i]);
    return ok;
}
