/* Turns the rows of an MPI call into operations, which it posts, awaits, or both. */
#include "analysis/causes/channels.h"

static struct key request_key(const struct mpi_row *row)
{
    return (struct key){0, row->request};
}

static struct envelope envelope_of(const struct mpi_row *row)
{
    return (struct envelope){row->comm, row->peer, row->tag};
}

ALWAYS_INLINE void keep(struct player *player, struct task *task, const struct mpi_row *row,
                        struct operation *operation, uint16_t flags)
{
    if (!(flags & FLAG_POSTS)) {
        task_await(task, operation);
        return;
    }
    player->open_receives += operation->kind == OP_RECEIVE;
    map_add(&player->requests, &operation->link, request_key(row));
}

ALWAYS_INLINE void end_request(struct replay *replay, struct player *player, struct task *task,
                               const struct mpi_row *row, uint16_t flags)
{
    bool has_moved = !(flags & (FLAG_CANCELLED | FLAG_FREES | FLAG_FAILED));
    bool is_message = flags & FLAG_RECEIVE && has_moved && row->peer != PEER_NULL;
    player->counts[MATCH_RECEIVE].seen += is_message;
    struct operation *operation = map_take(&player->requests, request_key(row));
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
                                const struct mpi_row *row, enum operation_kind kind, uint16_t flags)
{
    struct mpi_row foreseen;
    if (unlikely(row->peer == PEER_NULL))
        return;
    if (flags & FLAG_POSTS && unlikely(lookahead_is_needed(&player->calls, row))) {
        foreseen = *row;
        if (!foresee(replay, player, &foreseen))
            return;
        row = &foreseen;
    }
    if (kind == OP_SEND)
        player->counts[MATCH_SEND].seen++;
    else
        player->counts[MATCH_RECEIVE].seen += !(flags & (FLAG_POSTS | FLAG_MATCHES));
    struct operation *operation = operation_new(replay, kind, task);
    operation->own.bytes = flags & (FLAG_UNFINISHED | FLAG_MATCHES) ? UNKNOWN_BYTES : row->bytes;
    operation->is_uncertain = row->event.start_ns < player->certain_ns;
    channel_post(replay, player, operation, kind, envelope_of(row));
    if (likely(!(flags & FLAG_MATCHES))) {
        keep(player, task, row, operation, flags);
        return;
    }
    /* The probe does the waiting, and a later call the receiving. */
    struct operation *probe = operation_new(replay, OP_PROBE, task);
    probe->probed = operation;
    task_await(task, probe);
    player->open_receives++;
    map_add(&player->requests, &operation->link, request_key(row));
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
    const struct role *role = &player->roles[row->event.path];
    const struct membership *membership = context_of(player, row->comm)->membership;
    struct operation *operation = operation_new(replay, OP_COLLECTIVE, task);
    operation->is_root =
        row->peer == PEER_ROOT ||
        (membership && world_rank(membership, row->peer) == player->rank->process.rank);
    operation->own.bytes = row->bytes;
    collective_enter(replay, seat->team, number, role, operation);
    keep(player, task, row, operation, row->event.flags);
}

/* A call that fails over its arguments has moved nothing, but a truncated receive has. */
static void take_failure(struct replay *replay, struct player *player, const struct mpi_row *row)
{
    if (row->event.flags & FLAG_RECEIVE)
        channel_doubt(replay, player, false, envelope_of(row));
    if (player->roles[row->event.path].kind == ROLE_EXCHANGE) {
        channel_doubt(replay, player, true, envelope_of(row));
        channel_doubt(replay, player, false, (struct envelope){row->comm, PEER_ANY, TAG_ANY});
    }
}

NOINLINE static void take_any_row(struct replay *replay, struct player *player, struct task *task,
                                  const struct mpi_row *row)
{
    uint16_t flags = row->event.flags;
    enum role_kind role = player->roles[row->event.path].kind;
    if (flags & (FLAG_COMPLETES | FLAG_FREES) || role == ROLE_CLAIM) {
        if (!(flags & FLAG_POSTS))
            end_request(replay, player, task, row, flags);
    } else if (flags & FLAG_FAILED) {
        take_failure(replay, player, row);
    } else if (flags & FLAG_SEND) {
        post_message(replay, player, task, row, OP_SEND, flags);
    } else if (flags & (FLAG_RECEIVE | FLAG_MATCHES)) {
        post_message(replay, player, task, row, OP_RECEIVE, flags);
    } else if (flags & FLAG_COLLECTIVE) {
        player->counts[MATCH_COLLECTIVE].seen++;
        enter_collective(replay, player, task, row, context_of(player, row->comm)->seat);
    } else if (role == ROLE_PROBE) {
        probe(replay, player, task, row);
    } else if (role == ROLE_FINALIZE) {
        enter_collective(replay, player, task, row, map_find(&player->seats, FINALIZE_TEAM));
    }
}

/* The commonest flags each get a copy of the code, in which their tests are gone. */
void call_take_row(struct replay *replay, struct player *player, struct task *task,
                   const struct mpi_row *row)
{
    uint16_t flags = row->event.flags & ~FLAG_EXTRA;
    if (flags == (FLAG_RECEIVE | FLAG_POSTS) && !player->has_claims)
        post_message(replay, player, task, row, OP_RECEIVE, FLAG_RECEIVE | FLAG_POSTS);
    else if (flags == (FLAG_RECEIVE | FLAG_COMPLETES))
        end_request(replay, player, task, row, FLAG_RECEIVE | FLAG_COMPLETES);
    else if (flags == (FLAG_SEND | FLAG_POSTS))
        post_message(replay, player, task, row, OP_SEND, FLAG_SEND | FLAG_POSTS);
    else if (flags == (FLAG_SEND | FLAG_COMPLETES))
        end_request(replay, player, task, row, FLAG_SEND | FLAG_COMPLETES);
    else if (flags == FLAG_SEND)
        post_message(replay, player, task, row, OP_SEND, FLAG_SEND);
    else
        take_any_row(replay, player, task, row);
}
