/* Turns the rows of an MPI call into operations, which it posts, awaits, or both. */
#include "analysis/causes/engine.h"

static struct key request_key(const struct player *player, const struct mpi_row *row)
{
    return (struct key){player->index, row->request};
}

static struct envelope envelope_of(const struct mpi_row *row)
{
    return (struct envelope){row->comm, row->peer, row->tag};
}

static const struct context *context_of(const struct player *player, const struct mpi_row *row)
{
    return &player->contexts[row->comm < player->context_count ? row->comm : 0];
}

ALWAYS_INLINE void keep(struct replay *replay, struct player *player, struct task *task,
                        const struct mpi_row *row, struct operation *operation)
{
    if (!(row->event.flags & FLAG_POSTS)) {
        task_await(task, operation);
        return;
    }
    player->open_receives += operation->kind == OP_RECEIVE;
    map_add(&replay->requests, &operation->link, request_key(player, row));
}

static void end_request(struct replay *replay, struct player *player, struct task *task,
                        const struct mpi_row *row)
{
    uint16_t flags = row->event.flags;
    bool has_moved = !(flags & (FLAG_CANCELLED | FLAG_FREES | FLAG_FAILED));
    bool is_message = flags & FLAG_RECEIVE && has_moved && row->peer != PEER_NULL;
    player->counts[MATCH_RECEIVE].seen += is_message;
    struct operation *operation = map_take(&replay->requests, request_key(player, row));
    if (!operation)
        return;
    player->open_receives -= operation->kind == OP_RECEIVE;
    if (likely(has_moved) && (is_message || operation->kind != OP_RECEIVE)) {
        if (is_message)
            operation->own.bytes = row->bytes;
        task_await(task, operation);
    } else if (operation->kind == OP_COLLECTIVE) {
        collective_finish(replay, NULL, operation);
    } else {
        operation->is_freed = operation->kind == OP_RECEIVE && flags & FLAG_FREES;
        message_abandon(replay, operation);
    }
}

/* Puts what the request will come to into `row`. False if it takes no place in a channel. */
NOINLINE static bool foresee(struct replay *replay, struct player *player, struct mpi_row *row)
{
    struct outcome outcome = lookahead_outcome(&player->calls, row->request);
    if (outcome.flags & FLAG_CANCELLED)
        return false;
    if (!(row->event.flags & FLAG_RECEIVE))
        return true;
    if (outcome.flags & FLAG_COMPLETES) {
        row->peer = outcome.peer;
        row->tag = outcome.tag;
    }
    /* One that is freed may have been cancelled first. */
    bool is_known = row->peer != PEER_ANY && row->tag != TAG_ANY && !(outcome.flags & FLAG_FREES);
    if (!is_known)
        channel_doubt(replay, player, false, envelope_of(row));
    return is_known;
}

ALWAYS_INLINE void post_message(struct replay *replay, struct player *player, struct task *task,
                                const struct mpi_row *row, enum operation_kind kind)
{
    struct mpi_row foreseen;
    if (unlikely(row->peer == PEER_NULL))
        return;
    if (unlikely(lookahead_is_needed(&player->calls, row))) {
        foreseen = *row;
        if (!foresee(replay, player, &foreseen))
            return;
        row = &foreseen;
    }
    uint16_t flags = row->event.flags;
    if (kind == OP_SEND)
        player->counts[MATCH_SEND].seen++;
    else
        player->counts[MATCH_RECEIVE].seen += !(flags & (FLAG_POSTS | FLAG_MATCHES));
    struct operation *operation = operation_new(replay, kind, task);
    operation->own.bytes = flags & (FLAG_UNFINISHED | FLAG_MATCHES) ? UNKNOWN_BYTES : row->bytes;
    operation->is_uncertain = row->event.start_ns < player->certain_ns;
    channel_post(replay, player, operation, envelope_of(row));
    if (likely(!(flags & FLAG_MATCHES))) {
        keep(replay, player, task, row, operation);
        return;
    }
    /* The probe does the waiting, and a later call the receiving. */
    struct operation *probe = operation_new(replay, OP_PROBE, task);
    probe->probed = operation;
    task_await(task, probe);
    player->open_receives++;
    map_add(&replay->requests, &operation->link, request_key(player, row));
}

static void probe(struct replay *replay, struct player *player, struct task *task,
                  const struct mpi_row *row)
{
    struct key channel;
    if (player->is_dark || !channel_key(replay, player, false, envelope_of(row), &channel))
        return;
    struct operation *operation = operation_new(replay, OP_PROBE, task);
    operation->channel = channel;
    operation->probed = NULL;
    task_await(task, operation);
}

static void enter_collective(struct replay *replay, struct player *player, struct task *task,
                             const struct mpi_row *row, struct seat *seat)
{
    if (!seat || seat->is_lost || player->is_dark)
        return;
    uint64_t number = seat->next_number++;
    if (unlikely(row->event.start_ns < player->certain_ns))
        return;
    const struct role *role = player->roles[row->event.path];
    const struct membership *membership = context_of(player, row)->membership;
    struct operation *operation = operation_new(replay, OP_COLLECTIVE, task);
    operation->is_root =
        row->peer == PEER_ROOT ||
        (membership && world_rank(membership, row->peer) == player->rank->process.rank);
    operation->own.bytes = row->bytes;
    collective_enter(replay, seat->team, number, role, operation);
    keep(replay, player, task, row, operation);
}

/* A call that fails over its arguments has moved nothing, but a truncated receive has. */
static void take_failure(struct replay *replay, struct player *player, const struct mpi_row *row)
{
    if (row->event.flags & FLAG_RECEIVE)
        channel_doubt(replay, player, false, envelope_of(row));
    if (player->roles[row->event.path]->kind == ROLE_EXCHANGE) {
        channel_doubt(replay, player, true, envelope_of(row));
        channel_doubt(replay, player, false, (struct envelope){row->comm, PEER_ANY, TAG_ANY});
    }
}

void call_take_row(struct replay *replay, struct player *player, struct task *task,
                   const struct mpi_row *row)
{
    const struct context *context = context_of(player, row);
    uint16_t flags = row->event.flags;
    enum role_kind role = player->roles[row->event.path]->kind;
    if (replay->observer.row)
        replay->observer.row(replay->observer.context, &task->interval.start, row,
                             context->membership ? world_rank(context->membership, row->peer) : -1);

    if (flags & (FLAG_COMPLETES | FLAG_FREES) || unlikely(role == ROLE_CLAIM)) {
        if (!(flags & FLAG_POSTS))
            end_request(replay, player, task, row);
    } else if (unlikely(flags & FLAG_FAILED)) {
        take_failure(replay, player, row);
    } else if (flags & FLAG_SEND) {
        post_message(replay, player, task, row, OP_SEND);
    } else if (flags & (FLAG_RECEIVE | FLAG_MATCHES)) {
        post_message(replay, player, task, row, OP_RECEIVE);
    } else if (flags & FLAG_COLLECTIVE) {
        player->counts[MATCH_COLLECTIVE].seen++;
        enter_collective(replay, player, task, row, context->seat);
    } else if (role == ROLE_PROBE) {
        probe(replay, player, task, row);
    } else if (role == ROLE_FINALIZE) {
        enter_collective(replay, player, task, row, map_find(&player->seats, FINALIZE_TEAM));
    }
}
