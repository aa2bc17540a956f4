/* What statuses and requests tell about a message, from its posting to its completion. */
#pragma once

#include "mpi/call.h"

/* Before the call */

/* Only a status gives the real source and size, so kprof supplies one where the caller has none. */
ALWAYS_INLINE void watch(struct call *c, MPI_Status **status)
{
    if (*status == MPI_STATUS_IGNORE)
        *status = &c->status;
}

/* Shows a reader of the spool the message that the call waits for, where its row does not. */
ALWAYS_INLINE void expects(struct call *c, int source, int tag)
{
    struct awaited *awaited = &c->thread->slot->awaited;
    *awaited = (struct awaited){c->row->event.path, AWAITS_MESSAGE,      awaited->page,
                                c->row->comm,       stored_peer(source), stored_tag(tag)};
}

/* The handles go where a reader of the spool sees them. If they are too many for that, they go into
 * the thread's scratch memory, which also has room for a status each. */
ALWAYS_INLINE void awaits(struct call *c, int count, const MPI_Request *requests)
{
    if (count <= 0 || !requests)
        return;
    bool are_shown = (size_t)count <= c->own->awaited_room;
    uint64_t *scratch =
        thread_scratch(c->thread, (size_t)count * (sizeof(MPI_Status) + sizeof(uint64_t)));
    if (unlikely(!scratch))
        return;
    c->request_count = count;
    c->requests = requests;
    c->handles = likely(are_shown) ? c->own->awaited->handles : scratch;
    c->statuses = (MPI_Status *)(scratch + count);
    for (int i = 0; i < count; i++)
        c->handles[i] = HANDLE(requests[i]);
    c->thread->slot->awaited.path = c->row->event.path;
    c->thread->slot->awaited.requests = are_shown ? (uint16_t)count : AWAITS_ALL_REQUESTS;
}

/* Follows `awaits`. */
ALWAYS_INLINE void watch_all(struct call *c, MPI_Status **statuses)
{
    if (*statuses == MPI_STATUSES_IGNORE && c->request_count)
        *statuses = c->statuses;
}

/* The call receives what a matched probe found. */
void claims(struct call *c, const MPI_Message *matched);

/* After the call */

void transferred(struct call *c, const MPI_Status *status);
void received(struct call *c, const MPI_Status *status);
void also_received(struct call *c, const MPI_Status *status);
void found(struct call *c, bool is_found, const MPI_Status *status, const MPI_Message *matched);

void posts(struct call *c, const MPI_Request *request);
void posts_read(struct call *c, const MPI_Request *request);
void also_posts(struct call *c, int source, int tag, int64_t room_bytes,
                const MPI_Request *request);
void prepares(struct call *c, uint16_t flags, const MPI_Request *request);
void starts(struct call *c);
void cancels(struct call *c, const MPI_Request *handle);
void frees(struct call *c);

/* `count` awaited requests ended with `statuses`: those at `indices`, or else the first. */
void completed(struct call *c, int count, const int *indices, const MPI_Status *statuses);

/* The same for a call that does not wait. */
ALWAYS_INLINE void tested(struct call *c, int count, const int *indices, const MPI_Status *statuses)
{
    if (count > 0)
        completed(c, count, indices, statuses);
    c->is_fruitless = !c->row_is_taken && c->result == MPI_SUCCESS;
}

/* The call returned an error, which may still have ended requests. True if its results are valid
 * all the same, because the statuses hold the errors. */
bool survives_error(struct call *c);
