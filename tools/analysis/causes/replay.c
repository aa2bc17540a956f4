/* Sets the players up, and takes them down. play.c runs them. */
#include "analysis/causes/engine.h"

enum {
    MIN_SLACK_NS = 100000
};

/* Memory for rows: a share of this, and so much more for each rank. */
#define SHARED_ROW_BYTES ((size_t)512 << 20)
#define OWN_ROW_BYTES ((size_t)640 << 10)

/* Ranges come first, so that one begins before what starts with it. */
static const enum table_id source_tables[SOURCES - 1] = {TABLE_RANGES, TABLE_POLLS, TABLE_NCCL,
                                                         TABLE_KERNELS, TABLE_COPIES};

static void take_roles(struct replay *replay, struct player *player)
{
    const GPtrArray *nodes = player->rank->nodes;
    player->roles = g_new0(struct role, nodes->len);
    for (size_t path = 1; path < nodes->len; path++) {
        struct role *role = &player->roles[path];
        *role = replay->roles[((const struct node *)nodes->pdata[path])->entry->index];
        player->calls.has_cancels |= role->kind == ROLE_CANCEL;
        player->has_claims |= role->kind == ROLE_CLAIM;
        if (role->kind == ROLE_FINALIZE)
            team_join(replay, player, FINALIZE_TEAM, 0);
    }
}

static void take_contexts(struct replay *replay, struct player *player)
{
    const GArray *rows = replay->communicators->by_rank->pdata[player->index];
    player->context_count = rows->len;
    player->contexts = g_new0(struct context, MAX(rows->len, 1));
    for (uint32_t row = 0; row < rows->len; row++) {
        struct context *context = &player->contexts[row];
        context->membership = membership_of(replay->communicators, player->index, row);
        const struct communicator *comm = context->membership ? context->membership->comm : NULL;
        if (!comm)
            continue;
        context->peers = context->membership->peers->ranks;
        context->peer_count = (uint32_t)context->membership->peers->count;
        context->channel_bits = PAIR(comm->index, 0);
        int size = comm->groups[0]->count + (comm->groups[1] ? comm->groups[1]->count : 0);
        context->seat = team_join(replay, player, MPI_TEAM(comm), (uint32_t)size);
        context->seat->team->is_inter = comm->groups[1];
    }
}

static bool take_holes(struct replay *replay, struct player *player)
{
    struct definitions definitions;
    bool are_counted = replay->trace->label.format >= 2 && first_hole_ns(player->rank) < INT64_MAX;
    if (!are_counted) {
        holes_init(player, NULL);
        return true;
    }
    bool ok = rank_read(replay->trace, player->rank, &definitions,
                        (enum table_id[]){TABLE_SKIPPED, TABLE_COUNT});
    holes_init(player, definitions.tables[TABLE_SKIPPED]);
    definitions_destroy(&definitions);
    return ok;
}

static void open_streams(struct replay *replay, struct player *player)
{
    const bool *has_events = player->rank->has_events;
    struct stream **next = player->sources;
    for (size_t i = 0; i < COUNT_OF(source_tables); i++) {
        enum table_id table = source_tables[i];
        if (has_events[table] && (replay->scope == REPLAY_ALL || has_events[TABLE_NCCL]))
            stream_open(*next++ = g_new(struct stream, 1), replay->trace, player->rank, table,
                        table == TABLE_KERNELS || table == TABLE_COPIES ? BY_LAUNCH : BY_START);
    }
    stream_open(&player->calls.stream, replay->trace, player->rank, TABLE_MPI, BY_START);
    size_t bytes = (SHARED_ROW_BYTES / replay->player_count + OWN_ROW_BYTES) /
                   (size_t)(next - player->sources + 1);
    player->calls.stream.part_bytes = bytes;
    while (next > player->sources)
        (*--next)->part_bytes = bytes;
}

static bool seat_player(struct replay *replay, const struct clocks *clocks, uint32_t index)
{
    struct player *player = &replay->players[index];
    player->index = index;
    player->rank = profile_rank(replay->profile, index);
    player->now_ns = INT64_MIN;
    player->has_threads = player->rank->landmarks->mpi_thread == SEVERAL_THREADS;
    replay->index_of[player->rank->process.rank + 1] = index;
    if (clocks) {
        player->clock = *clock_of(clocks, index);
        player->is_shifted = player->clock.offset_ns || player->clock.drift != 0;
        replay->slack_ns = MAX(replay->slack_ns, MIN_SLACK_NS + player->clock.violation_ns);
    }
    take_roles(replay, player);
    take_contexts(replay, player);
    if (!take_holes(replay, player) || !gpu_join_teams(replay, player))
        return false;
    open_streams(replay, player);
    return !player_has_failed(player);
}

struct replay *replay_new(struct trace *trace, const struct profile *profile,
                          const struct clocks *clocks, enum replay_scope scope)
{
    struct communicators *communicators = communicators_join(trace, profile);
    if (!communicators)
        return NULL;
    uint32_t ring = 1U << g_bit_storage(profile->ranks->len);
    struct replay *replay = g_new(struct replay, 1);
    *replay = (struct replay){
        .trace = trace,
        .profile = profile,
        .scope = scope,
        .communicators = communicators,
        .roles = roles_of(profile),
        .players = g_new0(struct player, profile->ranks->len),
        .player_count = profile->ranks->len,
        .index_of = g_new(uint32_t, trace->label.ranks + 1),
        .woken = g_new(struct player *, ring),
        .woken_mask = ring - 1,
        .horizon_ns = INT64_MIN,
        .slack_ns = clocks ? 0 : TIME_LIMIT_NS,
    };
    for (int rank = 0; rank <= trace->label.ranks; rank++)
        replay->index_of[rank] = NO_RANK;
    for (uint32_t i = 0; replay && i < profile->ranks->len; i++)
        if (!seat_player(replay, clocks, i))
            g_clear_pointer(&replay, replay_free);
    return replay;
}

bool player_has_failed(const struct player *player)
{
    bool has_failed = player->calls.stream.has_failed;
    for (struct stream *const *source = player->sources; *source; source++)
        has_failed |= (*source)->has_failed;
    return has_failed;
}

const struct match_counts *replay_counts(const struct replay *replay, size_t rank_index)
{
    return replay->players[rank_index].counts;
}

static void visit_operation(void *object, void *visitor)
{
    struct operation *operation = object;
    visit_moment(visitor, &operation->own.posted);
    visit_moment(visitor, &operation->other.posted);
}

static void visit_task(void *object, void *visitor)
{
    struct interval *interval = &((struct task *)object)->interval;
    visit_moment(visitor, &interval->start);
    visit_moment(visitor, &interval->wait.from);
    visit_moment(visitor, &interval->wait.until);
    visit_moment(visitor, &interval->after);
}

void replay_visit_tokens(struct replay *replay, void (*visit)(void *context, uint32_t *token),
                         void *context)
{
    struct token_visitor visitor = {visit, context};
    pool_visit(&replay->operations, sizeof(struct operation), visit_operation, &visitor);
    pool_visit(&replay->tasks, sizeof(struct task), visit_task, &visitor);
    collectives_visit(replay, &visitor);
    for (size_t i = 0; i < replay->player_count; i++) {
        struct player *player = &replay->players[i];
        if (player->gpu)
            gpu_visit(player->gpu, &visitor);
        g_autoptr(GPtrArray) spins = map_list(&player->spins);
        for (size_t k = 0; k < spins->len; k++)
            visit_moment(&visitor, &((struct spin *)spins->pdata[k])->from);
    }
}

static void clear_player(struct player *player)
{
    lookahead_close(&player->calls);
    for (struct stream **source = player->sources; *source; source++) {
        stream_close(*source);
        g_free(*source);
    }
    g_free(player->roles);
    g_free(player->contexts);
    g_free(player->agenda.items);
    g_clear_pointer(&player->doubts, g_hash_table_unref);
    g_clear_pointer(&player->skipped, g_array_unref);
    g_clear_pointer(&player->gpu, gpu_free);
    map_destroy(&player->requests, NULL);
    map_destroy(&player->spins, g_free);
    map_destroy(&player->seats, g_free);
}

void replay_free(struct replay *replay)
{
    for (size_t i = 0; i < replay->player_count; i++)
        clear_player(&replay->players[i]);
    collectives_free(replay);
    map_destroy(&replay->channels, g_free);
    pool_destroy(&replay->operations);
    pool_destroy(&replay->tasks);
    communicators_free(replay->communicators);
    g_free(replay->woken);
    g_free(replay->roles);
    g_free(replay->players);
    g_free(replay->index_of);
    g_free(replay);
}
