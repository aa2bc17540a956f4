/* The rarer rows, and the rarer ways to await. */
#include "analysis/causes/script/calls.h"

#include <string.h>

enum {
    /* How far a thread's message is sought among those that others await at the same time. */
    MAX_RIVALS = 256
};

/* Ending */

void request_abandon(struct scribe *scribe, struct request *request, uint8_t flags)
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
        request_abandon(scribe, request, 0);
    }
}

/* Threads that post at the same time do so in an order that the trace does not show. */
void await_among_threads(struct scribe *scribe, const struct request *own)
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

void await_probe(struct scribe *scribe, const struct request *probe)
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

/* Beginning */

bool foresee(struct scribe *scribe, struct mpi_row *row)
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

static void probe(struct scribe *scribe, struct task *task, const struct mpi_row *row)
{
    if (scribe->is_dark || !scribe->has_chains)
        return;
    struct request *request = request_new(scribe, REQUEST_PROBE);
    request->envelope = envelope_of(row);
    task_await(task, request);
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

void take_any_row(struct scribe *scribe, struct task *task, const struct mpi_row *row)
{
    uint16_t flags = row->event.flags;
    enum role_kind role = facts_at(scribe, row->event.path)->role;
    if (flags & (FLAG_COMPLETES | FLAG_FREES) || role == ROLE_CLAIM) {
        if (!(flags & FLAG_POSTS))
            end_request(scribe, task, row, flags);
    } else if (flags & FLAG_FAILED) {
        take_failure(scribe, row, role);
    } else if (flags & FLAG_SEND) {
        post_message(scribe, task, row, SENDING, flags, scribe->has_chains);
    } else if (flags & (FLAG_RECEIVE | FLAG_MATCHES)) {
        post_message(scribe, task, row, RECEIVING, flags, scribe->has_chains);
    } else if (flags & FLAG_COLLECTIVE) {
        take_collective(scribe, task, row, scribe->has_chains);
    } else if (role == ROLE_PROBE) {
        probe(scribe, task, row);
    } else if (role == ROLE_FINALIZE) {
        enter_collective(scribe, task, row, FINALIZE_SEAT, scribe->has_chains);
    }
}
