#include "analysis/profile.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/catalog.h"
#include "analysis/counter_frames.h"
#include "analysis/fold.h"
#include "analysis/rank_intake.h"
#include "analysis/remarks.h"
#include "base/clock.h"
#include "common/progress.h"

void profile_add_loss(struct profile *profile, int rank, const char *cause, uint64_t count)
{
    remarks_add(profile->losses, profile->text, rank, cause, "", count);
}

/* A rank's events */

static void enter(void *rank_state, int worker)
{
    struct rank_state *state = rank_state;
    GPtrArray *durations = state->builder->durations[worker];
    g_ptr_array_set_size(durations, (int)state->builder->profile->entries->len);
    struct tally *tally = &state->workers[worker];
    *tally = state->whole;
    tally->unfinished = 0;
    tally->paths = g_new(struct path_tally, tally->path_count);
    for (size_t i = 1; i < tally->path_count; i++)
        tally->paths[i] = (struct path_tally){
            .sums = NO_SUMS,
            .durations = (struct histogram **)&durations->pdata[state->nodes[i]->entry->index],
        };
    const struct onlooker *onlooker = state->builder->onlooker;
    if (onlooker)
        state->onlookers[worker] = onlooker->enter(onlooker->context, rank_of(state), state->index);
}

static const char *rows(void *rank_state, int worker, enum table_id table, size_t batch,
                        const char *data, size_t count)
{
    struct rank_state *state = rank_state;
    const char *damage = tally_rows(&state->workers[worker], table, data, count);
    if (damage)
        return damage;
    landmarks_note(state->landmarks, table, batch, data, count);
    if (state->builder->onlooker)
        state->builder->onlooker->rows(state->onlookers[worker], table, data, count);
    return NULL;
}

static void leave(void *rank_state, int worker)
{
    struct rank_state *state = rank_state;
    struct tally *tally = &state->workers[worker];
    for (size_t i = 1; i < tally->path_count; i++) {
        sums_add(&state->whole.paths[i].sums, &tally->paths[i].sums);
        samples_add(&state->whole.paths[i].samples, &tally->paths[i].samples);
    }
    state->whole.unfinished += tally->unfinished;
    g_free(tally->paths);
    if (state->builder->onlooker)
        state->builder->onlooker->leave(state->onlookers[worker]);
}

static void end_rank(void *rank_state)
{
    struct rank_state *state = rank_state;
    struct profile *profile = state->builder->profile;
    fold_rank(profile, rank_of(state), state->whole.paths);
    const struct onlooker *onlooker = state->builder->onlooker;
    if (onlooker)
        onlooker->end_rank(onlooker->context, rank_of(state), state->index, state->whole.paths);
    if (state->whole.unfinished)
        profile_add_loss(
            profile, state->rank,
            "ends of ranges and calls that were still open; each counts up to the last sign "
            "of life",
            state->whole.unfinished);
    rank_state_free(state);
}

/* The whole */

static void note_absent_ranks(struct builder *builder)
{
    const GArray *present = builder->trace->ranks;
    size_t next = 0;
    for (int rank = 0; rank < builder->trace->label.ranks; rank++)
        if (next < present->len && g_array_index(present, int, next) == rank)
            next++;
        else if (selection_has_rank(builder->selection, rank))
            profile_add_loss(
                builder->profile, rank,
                "ranks with no trace: ASYNC_TRACE or kprof did not reach them, or they "
                "recorded nothing",
                1);
}

static void note_flight_recorder(const struct builder *builder)
{
    struct profile *profile = builder->profile;
    int64_t from_ns = 0;
    for (size_t i = 0; i < profile->ranks->len; i++)
        from_ns = MAX(from_ns, profile_rank(profile, i)->detail_from_ns);
    g_autofree char *cause = g_strdup_printf(
        "old events that the flight recorder let go: all ranks have full detail from %.3f s on; %s",
        ceil((double)from_ns / NS_PER_MS) / 1000,
        builder->totals_are_left_out ? "this selection leaves out what came before"
                                     : "counts, totals, min and max are exact for the whole run");
    for (size_t i = 0; i < profile->ranks->len; i++) {
        const struct rank_profile *rank = profile_rank(profile, i);
        if (rank->summed_events)
            profile_add_loss(profile, rank->process.rank, cause, rank->summed_events);
    }
}

static bool check_capture(const struct profile *profile, uint64_t wanted)
{
    uint64_t last = 0;
    for (size_t i = 0; i < profile->ranks->len; i++) {
        const struct rank_profile *rank = profile_rank(profile, i);
        last = MAX(last, KEPT_COUNT(rank, SWITCHES) == 0);
        for (size_t k = 0; k < KEPT_COUNT(rank, SWITCHES); k++)
            last = MAX(last, KEPT(rank, SWITCHES, switch_row, k)->capture);
    }
    return wanted <= last ||
           FAIL("there is no capture %" PRIu64 "; the run has %" PRIu64, wanted, last);
}

static void free_entry(void *data)
{
    histogram_free(((struct entry *)data)->durations);
    g_free(data);
}

static void free_node(void *data)
{
    g_free(((struct node *)data)->gpu);
    g_free(data);
}

struct profile *profile_build(struct trace *trace, const struct selection *selection,
                              const struct onlooker *onlooker)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .label = trace->label,
        .entries = g_ptr_array_new_with_free_func(free_entry),
        .nodes = g_ptr_array_new_with_free_func(free_node),
        .ranks = g_array_new(false, false, sizeof(struct rank_profile)),
        .notes = remarks_new(),
        .losses = remarks_new(),
        .counter_frames = g_hash_table_new(NULL, NULL),
        .text = g_string_chunk_new(4096),
    };
    g_autoptr(GHashTable) origins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct builder builder = {profile, trace, selection, onlooker, catalog_new(profile),
                              origins, false, {0}};
    g_array_set_clear_func(profile->ranks, rank_profile_clear);
    for (int worker = 0; worker < MAX_WORKERS; worker++)
        builder.durations[worker] = g_ptr_array_new();

    static const struct visitor visitor = {
        tally_wanted_bytes, rank_state_new, enter, rows, leave, end_rank};
    bool ok = (selection->without_events || find_counter_frames(profile, trace)) &&
              scan(trace, selection, &visitor, &builder) &&
              check_capture(profile, selection->capture);
    note_absent_ranks(&builder);
    note_flight_recorder(&builder);
    catalog_free(builder.catalog);

    for (int worker = 0; worker < MAX_WORKERS; worker++) {
        GPtrArray *durations = builder.durations[worker];
        for (size_t i = 0; i < durations->len; i++)
            histogram_merge(&((struct entry *)profile->entries->pdata[i])->durations,
                            durations->pdata[i]);
        g_ptr_array_unref(durations);
    }
    if (!ok)
        g_clear_pointer(&profile, profile_free);
    return profile;
}

void profile_free(struct profile *profile)
{
    g_ptr_array_unref(profile->entries);
    g_ptr_array_unref(profile->nodes);
    g_array_unref(profile->ranks);
    g_hash_table_unref(profile->notes);
    g_hash_table_unref(profile->losses);
    g_hash_table_unref(profile->counter_frames);
    g_free(profile->outside.gpu);
    g_string_chunk_free(profile->text);
    g_free(profile);
}
