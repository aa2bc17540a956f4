/* Turns the rows of an MPI call into requests, which it posts, awaits, or both. */
#include <string.h>

#include "analysis/causes/script/ledger.h"

enum {
    /* How far a thread's message is sought among those that others await at the same time. */
    MAX_RIVALS = 256
};

static struct key request_key(const struct mpi_row *row)
{
    return (struct key){0, row->request};
}

static struct envelope envelope_of(const struct mpi_row *row)
{
    return (struct envelope){row->comm, row->peer, row->tag};
}

/* Ending */

static void abandon(struct scribe *scribe, struct request *request, uint8_t flags)
{
    if (request->slot)
        WRITE(scribe, request->kind == REQUEST_COLLECTIVE ? CUE_LEAVE : CUE_DROP, flags,
              .index = request->slot);
    pool_give(&scribe->request_pool, request);
}

void task_abandon(struct scribe *scribe, struct task *task)
{
    for (struct request *request; (request = task->awaited);) {
        task->awaited = request->next_awaited;
        abandon(scribe, request, 0);
    }
}

/* Threads that post at the same time do so in an order that the trace does not show. */
NOINLINE static void await_among_threads(struct scribe *scribe, const struct request *own)
{
    uint32_t rivals[MAX_RIVALS];
    uint16_t count = 0;
    for (size_t i = 0; i < MIN(scribe->agenda.count, MAX_RIVALS); i++) {
        const struct request *other = ((struct task *)scribe->agenda.items[i].object)->awaited;
        if (other && other->kind == REQUEST_RECEIVE && other->slot &&
            !memcmp(&other->envelope, &own->envelope, sizeof own->envelope))
            rivals[count++] = other->slot;
    }
    WRITE(scribe, CUE_AWAIT_RECEIVE, .small = count, own->slot, own->bytes);
    for (size_t i = 0; i < count; i++)
        WRITE(scribe, CUE_RIVAL, .index = rivals[i]);
}

NOINLINE static void await_probe(struct scribe *scribe, const struct request *probe)
{
    if (probe->kind == REQUEST_PROBE) {
        uint16_t route = route_of(scribe, RECEIVING, probe->envelope);
        WRITE(scribe, CUE_AWAIT_PROBE, .small = route);
        return;
    }
    const struct request *receive = map_find(&scribe->requests, probe->link.key);
    if (receive && receive->kind == REQUEST_RECEIVE)
        WRITE(scribe, CUE_AWAIT_MATCH, .index = receive->slot);
}

ALWAYS_INLINE void await(struct scribe *scribe, const struct request *request)
{
    if (request->kind == REQUEST_SEND)
        WRITE(scribe, CUE_AWAIT_SEND, .index = request->slot);
    else if (request->kind == REQUEST_RECEIVE && likely(!scribe->has_threads))
        WRITE(scribe, CUE_AWAIT_RECEIVE, .index = request->slot, request->bytes);
    else if (request->kind == REQUEST_RECEIVE)
        await_among_threads(scribe, request);
    else if (request->kind == REQUEST_COLLECTIVE)
        WRITE(scribe, CUE_AWAIT_COLLECTIVE, .small = request->entry.flow, request->slot,
              request->entry.ns);
    else
        await_probe(scribe, request);
}

void task_write_call(struct scribe *scribe, struct task *task)
{
    WRITE_AS(scribe, call_cue, CUE_CALL, task->kind == TASK_GPU ? IS_ON_GPU : 0, task->thread,
             task->path, task->start_ns, task->end_ns, scribe->next_call_ns);
    if (unlikely(task->since.chain))
        WRITE(scribe, CUE_SINCE, .index = task->since.chain, task->since.ns);
    for (struct request *request = task->awaited, *next; request; request = next) {
        next = request->next_awaited;
        await(scribe, request);
        pool_give(&scribe->request_pool, request);
    }
}

/* Beginning */

ALWAYS_INLINE void keep(struct scribe *scribe, struct task *task, const struct mpi_row *row,
                        struct request *request, uint16_t flags)
{
    if (!(flags & FLAG_POSTS)) {
        task_await(task, request);
        return;
    }
    scribe->open_receives += request->kind == REQUEST_RECEIVE;
    map_add(&scribe->requests, &request->link, request_key(row));
}

ALWAYS_INLINE void end_request(struct scribe *scribe, struct task *task, const struct mpi_row *row,
                               uint16_t flags)
{
    bool has_moved = !(flags & (FLAG_CANCELLED | FLAG_FREES | FLAG_FAILED));
    bool is_message = flags & FLAG_RECEIVE && has_moved && row->peer != PEER_NULL;
    scribe->seen[MATCH_RECEIVE] += is_message;
    struct request *request = map_take(&scribe->requests, request_key(row));
    if (!request)
        return;
    bool is_receive = request->kind == REQUEST_RECEIVE;
    scribe->open_receives -= is_receive;
    request->bytes = row->bytes;
    if (likely(has_moved) && (is_message || !is_receive))
        task_await(task, request);
    else
        abandon(scribe, request, is_receive && flags & FLAG_FREES ? IS_FREED : 0);
}

/* Puts what the request will come to into `row`. False if it takes no place in a channel. */
NOINLINE static bool foresee(struct scribe *scribe, struct mpi_row *row)
{
    struct outcome outcome = lookahead_outcome(&scribe->calls, row->request);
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
        route_doubt(scribe, RECEIVING, envelope_of(row));
    return is_known;
}

/* Returns the slot, or 0 if the rank has gone dark. */
ALWAYS_INLINE uint32_t write_post(struct scribe *scribe, const struct task *task,
                                  const struct mpi_row *row, enum side side, uint32_t slot)
{
    if (unlikely(scribe->is_dark))
        return 0;
    struct post_cue post = {
        side == SENDING ? CUE_SEND : CUE_RECEIVE,
        row->event.start_ns < scribe->certain_ns ? IS_UNCERTAIN : 0,
        route_of(scribe, side, envelope_of(row)),
        slot,
        task->path,
        task->thread,
        task->start_ns,
    };
    if (side == SENDING)
        WRITE_AS(scribe, send_cue, post, task->end_ns,
                 row->event.flags & FLAG_UNFINISHED ? UNKNOWN_BYTES : row->bytes);
    else
        *(struct post_cue *)cue_new(scribe, sizeof post) = post;
    return slot;
}

ALWAYS_INLINE void post_message(struct scribe *scribe, struct task *task, const struct mpi_row *row,
                                enum side side, uint16_t flags)
{
    struct mpi_row foreseen;
    if (unlikely(row->peer == PEER_NULL))
        return;
    if (flags & FLAG_POSTS && unlikely(lookahead_is_needed(&scribe->calls, row))) {
        foreseen = *row;
        if (!foresee(scribe, &foreseen))
            return;
        row = &foreseen;
    }
    if (side == SENDING)
        scribe->seen[MATCH_SEND]++;
    else
        scribe->seen[MATCH_RECEIVE] += !(flags & (FLAG_POSTS | FLAG_MATCHES));
    /* The end of a send tells nothing but how long it waited. */
    if (side == SENDING && !scribe->has_chains) {
        write_post(scribe, task, row, side, 0);
        return;
    }
    struct request *request = request_new(scribe, side == SENDING ? REQUEST_SEND : REQUEST_RECEIVE);
    request->slot = write_post(scribe, task, row, side, request->own_slot);
    request->envelope = envelope_of(row);
    request->bytes = row->bytes;
    keep(scribe, task, row, request, flags & FLAG_MATCHES ? FLAG_POSTS : flags);
    /* The probe does the waiting, and a later call the receiving. */
    if (unlikely(flags & FLAG_MATCHES) && scribe->has_chains) {
        struct request *probe = request_new(scribe, REQUEST_MATCH);
        probe->link.key = request_key(row);
        task_await(task, probe);
    }
}

static void probe(struct scribe *scribe, struct task *task, const struct mpi_row *row)
{
    if (scribe->is_dark || !scribe->has_chains)
        return;
    struct request *request = request_new(scribe, REQUEST_PROBE);
    request->envelope = envelope_of(row);
    task_await(task, request);
}

enum role_kind collective_flow(enum role_kind role, int64_t bytes)
{
    return role == ROLE_BARRIER                                           ? ROLE_ALL_TO_ALL
           : role >= ROLE_ALL_TO_ALL && role <= ROLE_TO_ROOT && bytes > 0 ? role
                                                                          : ROLE_LOOSE;
}

/* A member that leaves early waits for the last of those that came before. */
static bool may_be_left_early(const struct mpi_row *row, enum role_kind role)
{
    return row->event.flags & FLAG_COLLECTIVE && role != ROLE_ALL_TO_ALL && role != ROLE_BARRIER;
}

static void enter_collective(struct scribe *scribe, struct task *task, const struct mpi_row *row,
                             uint32_t seat)
{
    if (scribe->is_dark)
        return;
    if (unlikely(row->event.start_ns < scribe->certain_ns)) {
        WRITE(scribe, CUE_PASS, .index = seat, 1);
        return;
    }
    const struct path_facts *facts = facts_at(scribe, row->event.path);
    struct request *request = request_new(scribe, REQUEST_COLLECTIVE);
    request->slot = request->own_slot;
    request->entry.flow = (uint16_t)collective_flow(facts->role, row->bytes);
    request->entry.ns = task->start_ns;
    WRITE_AS(scribe, enter_cue, CUE_ENTER,
             scribe->has_chains && may_be_left_early(row, facts->role) ? IS_IN_TURN : 0,
             request->entry.flow, request->slot, task->path, seat, facts->collective, row->peer,
             task->start_ns);
    keep(scribe, task, row, request, row->event.flags);
}

/* A call that fails over its arguments has moved nothing, but a truncated receive has. */
static void take_failure(struct scribe *scribe, const struct mpi_row *row, enum role_kind role)
{
    if (row->event.flags & FLAG_RECEIVE)
        route_doubt(scribe, RECEIVING, envelope_of(row));
    if (role == ROLE_EXCHANGE) {
        route_doubt(scribe, SENDING, envelope_of(row));
        route_doubt(scribe, RECEIVING, (struct envelope){row->comm, PEER_ANY, TAG_ANY});
    }
}

NOINLINE static void take_any_row(struct scribe *scribe, struct task *task,
                                  const struct mpi_row *row)
{
    uint16_t flags = row->event.flags;
    enum role_kind role = facts_at(scribe, row->event.path)->role;
    if (flags & (FLAG_COMPLETES | FLAG_FREES) || role == ROLE_CLAIM) {
        if (!(flags & FLAG_POSTS))
            end_request(scribe, task, row, flags);
    } else if (flags & FLAG_FAILED) {
        take_failure(scribe, row, role);
    } else if (flags & FLAG_SEND) {
        post_message(scribe, task, row, SENDING, flags);
    } else if (flags & (FLAG_RECEIVE | FLAG_MATCHES)) {
        post_message(scribe, task, row, RECEIVING, flags);
    } else if (flags & FLAG_COLLECTIVE) {
        scribe->seen[MATCH_COLLECTIVE]++;
        if (has_comm(scribe, row->comm))
            enter_collective(scribe, task, row, row->comm);
    } else if (role == ROLE_PROBE) {
        probe(scribe, task, row);
    } else if (role == ROLE_FINALIZE) {
        enter_collective(scribe, task, row, FINALIZE_SEAT);
    }
}

/* The commonest flags each get a copy of the code, in which their tests are gone. */
ALWAYS_INLINE void take_row(struct scribe *scribe, struct task *task, const struct mpi_row *row)
{
    uint16_t flags = row->event.flags & ~FLAG_EXTRA;
    if (flags == (FLAG_RECEIVE | FLAG_POSTS) && !scribe->has_claims)
        post_message(scribe, task, row, RECEIVING, FLAG_RECEIVE | FLAG_POSTS);
    else if (flags == (FLAG_RECEIVE | FLAG_COMPLETES))
        end_request(scribe, task, row, FLAG_RECEIVE | FLAG_COMPLETES);
    else if (flags == (FLAG_SEND | FLAG_POSTS))
        post_message(scribe, task, row, SENDING, FLAG_SEND | FLAG_POSTS);
    else if (flags == (FLAG_SEND | FLAG_COMPLETES))
        end_request(scribe, task, row, FLAG_SEND | FLAG_COMPLETES);
    else if (flags == FLAG_SEND)
        post_message(scribe, task, row, SENDING, FLAG_SEND);
    else
        take_any_row(scribe, task, row);
}

const struct mpi_row *call_take_rows(struct scribe *scribe, struct task *task,
                                     const struct mpi_row *row)
{
    const struct event call = row->event;
    bool is_shown =
        scribe->has_chains && shown_ns(&scribe->frame, task->start_ns, task->start_ns + 1) > 0;
    do {
        lookahead_skip(&scribe->calls);
        if (is_shown)
            ledger_take_row(scribe, call.path, row);
        take_row(scribe, task, row);
        row = lookahead_peek(&scribe->calls);
    } while (row && row->event.flags & FLAG_EXTRA && row->event.start_ns == call.start_ns &&
             row->event.thread == call.thread);
    return row;
}
