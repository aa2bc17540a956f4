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

/* The thread's scratch memory holds `count` statuses, and then as many handles. */
ALWAYS_INLINE void awaits(struct call *c, int count, const MPI_Request *requests)
{
    if (count <= 0 || !requests)
        return;
    MPI_Status *statuses =
        thread_scratch(c->thread, (size_t)count * (sizeof(MPI_Status) + sizeof(MPI_Request)));
    if (unlikely(!statuses))
        return;
    c->request_count = count;
    c->requests = requests;
    c->handles = (MPI_Request *)(statuses + count);
    for (int i = 0; i < count; i++)
        c->handles[i] = requests[i];
}

/* Follows `awaits`. */
ALWAYS_INLINE void watch_all(struct call *c, MPI_Status **statuses)
{
    if (*statuses == MPI_STATUSES_IGNORE && c->request_count)
        *statuses = c->thread->scratch;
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
void prepares(struct call *c, uint16_t flags, const MPI_Request *request);
void starts(struct call *c);
void cancels(struct call *c, const MPI_Request *request);
void frees(struct call *c);

/* `count` awaited requests ended with `statuses`: those at `indices`, or else the first. */
void completed(struct call *c, int count, const int *indices, const MPI_Status *statuses);

/* The call returned an error, which may still have ended requests. */
void failed(struct call *c);
