#include "mpi/messages.h"

#include "mpi/lock.h"
#include "mpi/pending.h"

void transferred(struct call *c, const MPI_Status *status)
{
    /* Get_count is the faster, but gives up at 2 GiB. */
    int count;
    pmpi.Get_count(status, MPI_BYTE, &count);
    MPI_Count bytes = count;
    if (unlikely(count == MPI_UNDEFINED))
        pmpi.Get_elements_x(status, MPI_BYTE, &bytes);
    c->row->bytes = bytes;
}

static void take_envelope(struct call *c, const MPI_Status *status)
{
    c->row->peer = stored_peer(status->MPI_SOURCE);
    c->row->tag = stored_tag(status->MPI_TAG);
}

void received(struct call *c, const MPI_Status *status)
{
    take_envelope(c, status);
    transferred(c, status);
}

void also_received(struct call *c, const MPI_Status *status)
{
    call_next_row(c);
    c->row->event.flags |= FLAG_RECEIVE;
    received(c, status);
}

/* Keeps what the row says for when `handle` comes back. */
ALWAYS_INLINE struct pending *remember(const struct call *c, uint64_t handle, const void *address)
{
    struct pending *pending = pending_add(handle, address);
    if (likely(pending))
        pending->about = (struct operation){
            .number = c->row->request,
            .comm = c->row->comm,
            .peer = c->row->peer,
            .tag = c->row->tag,
            .flags = c->row->event.flags & (FLAG_SEND | FLAG_RECEIVE | FLAG_COLLECTIVE),
        };
    return pending;
}

/* Gives the request a row: the call's own for the first, an extra one for each after it. */
ALWAYS_INLINE void recall(struct call *c, const struct operation *about, uint16_t flags)
{
    if (c->row_is_taken)
        call_next_row(c);
    c->row_is_taken = true;
    c->row->event.flags |= flags;
    c->row->request = about->number;
    c->row->comm = about->comm;
    c->row->peer = about->peer;
    c->row->tag = about->tag;
}

/* Copies out what `handle` stood for, and ends it. False for a handle that kprof does not know, or
 * an inactive one. A persistent request stays, unless `for_good`. */
ALWAYS_INLINE bool take(uint64_t handle, const void *address, bool for_good,
                        struct operation *about)
{
    tables_lock();
    struct pending *pending = pending_find(handle, address);
    if (pending) {
        *about = pending->about;
        pending->about.number = 0;
        pending->about.may_be_cancelled = false;
        if (for_good || !pending->about.is_persistent)
            pending_remove(pending);
    }
    tables_unlock();
    return pending && about->number;
}

void found(struct call *c, bool is_found, const MPI_Status *status, const MPI_Message *matched)
{
    if (!is_found)
        return;
    take_envelope(c, status);
    if (!matched)
        return;
    c->row->event.flags |= FLAG_MATCHES;
    tables_lock();
    c->row->request = pending_next_number();
    remember(c, HANDLE(*matched), matched);
    tables_unlock();
}

void claims(struct call *c, const MPI_Message *matched)
{
    struct operation about = {0};
    c->row->event.flags = FLAG_RECEIVE;
    if (take(HANDLE_AT(matched), matched, true, &about))
        recall(c, &about, 0);
}

ALWAYS_INLINE void post(struct call *c, const MPI_Request *request, bool is_file_read)
{
    c->row->event.flags |= FLAG_POSTS;
    tables_lock();
    if (!c->row->request)
        c->row->request = pending_next_number();
    struct pending *pending = remember(c, HANDLE(*request), request);
    if (pending)
        pending->about.is_file_read = is_file_read;
    tables_unlock();
}

void posts(struct call *c, const MPI_Request *request)
{
    post(c, request, false);
}

void posts_read(struct call *c, const MPI_Request *request)
{
    post(c, request, true);
}

void prepares(struct call *c, uint16_t flags, const MPI_Request *request)
{
    tables_lock();
    struct pending *pending = remember(c, HANDLE(*request), request);
    if (pending) {
        pending->about.is_persistent = true;
        pending->about.flags = flags;
        pending->about.bytes = c->row->bytes;
    }
    tables_unlock();
    c->row->bytes = 0;
}

/* Open MPI gives a persistent send a new handle when the old one's last message is still
 * under way. */
static struct pending *follow_handle(struct pending *pending, const MPI_Request *request)
{
    struct pending *moved = pending_add(HANDLE(*request), request);
    if (moved)
        moved->about = pending->about;
    pending_remove(pending);
    return moved;
}

void starts(struct call *c)
{
    for (int i = 0; i < c->request_count; i++) {
        struct operation about = {0};
        tables_lock();
        struct pending *pending = pending_find(HANDLE(c->handles[i]), &c->requests[i]);
        if (pending && c->requests[i] != c->handles[i])
            pending = follow_handle(pending, &c->requests[i]);
        if (pending) {
            pending->about.number = pending_next_number();
            about = pending->about;
        }
        tables_unlock();
        if (pending) {
            recall(c, &about, about.flags | FLAG_POSTS);
            c->row->bytes = about.bytes;
        }
    }
}

void cancels(struct call *c, const MPI_Request *request)
{
    tables_lock();
    struct pending *pending = pending_find(HANDLE(*request), request);
    if (pending) {
        pending->about.may_be_cancelled = true;
        recall(c, &pending->about, 0);
    }
    tables_unlock();
}

void frees(struct call *c)
{
    struct operation about = {0};
    if (c->request_count && take(HANDLE(c->handles[0]), c->requests, true, &about))
        recall(c, &about, about.flags | FLAG_FREES);
}

static bool was_cancelled(const struct operation *about, const MPI_Status *status)
{
    int is_cancelled = false;
    if (unlikely(about->may_be_cancelled))
        pmpi.Test_cancelled(status, &is_cancelled);
    return is_cancelled;
}

void completed(struct call *c, int count, const int *indices, const MPI_Status *statuses)
{
    for (int i = 0; i < count && c->request_count; i++) {
        int index = indices ? indices[i] : i;
        const MPI_Status *status = &statuses[i];
        int error = unlikely(c->result == MPI_ERR_IN_STATUS) ? status->MPI_ERROR : MPI_SUCCESS;
        struct operation about = {0};
        if (error == MPI_ERR_PENDING ||
            !take(HANDLE(c->handles[index]), &c->requests[index], false, &about))
            continue;
        recall(c, &about, about.flags | FLAG_COMPLETES);
        if (unlikely(error != MPI_SUCCESS))
            c->row->event.flags |= FLAG_FAILED;
        else if (was_cancelled(&about, status))
            c->row->event.flags |= FLAG_CANCELLED;
        else if (about.flags & FLAG_RECEIVE)
            received(c, status);
        else if (about.is_file_read)
            transferred(c, status);
    }
}

void failed(struct call *c)
{
    c->row->event.flags |= FLAG_FAILED;
    for (int i = 0; i < c->request_count; i++) {
        struct operation about = {0};
        if (c->requests[i] == MPI_REQUEST_NULL &&
            take(HANDLE(c->handles[i]), &c->requests[i], true, &about))
            recall(c, &about, about.flags | FLAG_COMPLETES | FLAG_FAILED);
    }
}
