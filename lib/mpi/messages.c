#include "mpi/messages.h"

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
    /* MPICH leaves a source of 0 in the status of a request to receive from nobody. */
    if (unlikely(c->row->peer == PEER_NULL)) {
        c->row->tag = TAG_ANY;
        return;
    }
    take_envelope(c, status);
    transferred(c, status);
}

static void next_row_receives(struct call *c, int32_t peer)
{
    call_next_row(c);
    c->row->event.flags |= FLAG_RECEIVE;
    c->row->peer = peer;
}

void also_received(struct call *c, const MPI_Status *status)
{
    next_row_receives(c, c->thread->slot->awaited.peer);
    received(c, status);
}

/* A request, with what it stands for, out of its table. */
struct recalled {
    struct operation about;
    uint32_t comm;
    int32_t peer, tag;
    uint16_t flags; /* which of SEND, RECEIVE and COLLECTIVE it is */
};

ALWAYS_INLINE struct recalled copy_of(const struct pending *pending)
{
    const struct held *held = &pending->held;
    return (struct recalled){pending->about, held->comm, held->peer, held->tag, held->flags};
}

ALWAYS_INLINE void activate(const struct call *c, struct pending *pending)
{
    pending->held.since_tick = c->end_tick;
    pending->held.path = c->row->event.path;
    pending->held.state = HELD_REQUEST;
}

/* Keeps what the row says for when `handle` comes back. */
ALWAYS_INLINE void remember(const struct call *c, uint64_t handle, const void *address,
                            uint16_t flags, struct operation about)
{
    struct pending *pending = pending_add(call_table(c), handle, address);
    if (unlikely(!pending))
        return;
    pending->about = about;
    pending->held.comm = c->row->comm;
    pending->held.peer = c->row->peer;
    pending->held.tag = c->row->tag;
    pending->held.flags = flags & (FLAG_SEND | FLAG_RECEIVE | FLAG_COLLECTIVE);
    if (flags & FLAG_COLLECTIVE)
        pending->held.collective = c->comm->held->collective;
    activate(c, pending);
    if (!(flags & FLAG_POSTS))
        pending->held.state = HELD_NOTHING;
    pending_unlock(pending->table);
}

ALWAYS_INLINE struct pending *find(const struct call *c, uint64_t handle, const void *address)
{
    return handle == HANDLE(MPI_REQUEST_NULL)
               ? NULL
               : pending_find(call_table(c), handle, address, c->row->event.start_ns);
}

/* Gives the request a row: the call's own for the first, an extra one for each after it. */
ALWAYS_INLINE void recall(struct call *c, const struct recalled *request, uint16_t flags)
{
    if (c->row_is_taken)
        call_next_row(c);
    c->row_is_taken = true;
    c->row->event.flags |= flags;
    c->row->request = request->about.number;
    c->row->comm = request->comm;
    c->row->peer = request->peer;
    c->row->tag = request->tag;
}

/* Copies out the request, which may be NULL, and ends it. False for one that kprof does not know,
 * or an inactive one. A persistent request stays, unless `for_good`. */
ALWAYS_INLINE bool take(struct pending *pending, bool for_good, struct recalled *request)
{
    if (unlikely(!pending))
        return false;
    *request = copy_of(pending);
    if (for_good || likely(!pending->about.is_persistent)) {
        pending_remove(pending);
    } else {
        pending->held.state = HELD_NOTHING;
        pending->about.number = 0;
        pending->about.may_be_cancelled = false;
    }
    pending_unlock(pending->table);
    return request->about.number;
}

ALWAYS_INLINE struct pending *find_awaited(const struct call *c, int index)
{
    return find(c, c->handles[index], &c->requests[index]);
}

void found(struct call *c, bool is_found, const MPI_Status *status, const MPI_Message *matched)
{
    c->is_fruitless = !is_found;
    if (!is_found)
        return;
    take_envelope(c, status);
    if (!matched)
        return;
    c->row->event.flags |= FLAG_MATCHES;
    c->row->request = pending_next_number(call_table(c));
    remember(c, HANDLE(*matched), matched, 0, (struct operation){.number = c->row->request});
}

void claims(struct call *c, const MPI_Message *matched)
{
    struct recalled message;
    c->row->event.flags = FLAG_RECEIVE;
    if (take(pending_find(call_table(c), HANDLE_AT(matched), matched, INT64_MAX), true, &message))
        recall(c, &message, 0);
}

ALWAYS_INLINE void post(struct call *c, const MPI_Request *request, struct operation about)
{
    c->row->event.flags |= FLAG_POSTS;
    if (!c->row->request)
        c->row->request = pending_next_number(call_table(c));
    about.number = c->row->request;
    remember(c, HANDLE(*request), request, c->row->event.flags, about);
}

void posts(struct call *c, const MPI_Request *request)
{
    post(c, request, (struct operation){0});
}

void posts_read(struct call *c, const MPI_Request *request)
{
    post(c, request, (struct operation){.is_file_read = true});
}

void also_posts(struct call *c, int source, int tag, int64_t room_bytes, const MPI_Request *request)
{
    next_row_receives(c, stored_peer(source));
    c->row->tag = stored_tag(tag);
    post(c, request, (struct operation){.bytes = room_bytes, .is_exchange = true});
}

void prepares(struct call *c, uint16_t flags, const MPI_Request *request)
{
    remember(c, HANDLE(*request), request, flags,
             (struct operation){.bytes = c->row->bytes, .is_persistent = true});
    c->row->bytes = 0;
}

/* Open MPI gives a persistent send a new handle when the old one's last message is still
 * under way. */
static struct pending *follow_handle(const struct call *c, struct pending *pending,
                                     const MPI_Request *request)
{
    struct pending old = *pending;
    pending_remove(pending);
    pending_unlock(old.table);
    struct pending *moved = pending_add(call_table(c), HANDLE(*request), request);
    if (moved) {
        old.held.handle = HANDLE(*request);
        moved->held = old.held;
        moved->about = old.about;
    }
    return moved;
}

void starts(struct call *c)
{
    for (int i = 0; i < c->request_count; i++) {
        struct pending *pending = find_awaited(c, i);
        if (pending && HANDLE(c->requests[i]) != c->handles[i])
            pending = follow_handle(c, pending, &c->requests[i]);
        if (!pending)
            continue;
        pending->about.number = pending_next_number(call_table(c));
        activate(c, pending);
        struct recalled request = copy_of(pending);
        pending_unlock(pending->table);
        recall(c, &request, request.flags | FLAG_POSTS);
        c->row->bytes = request.about.bytes;
    }
}

void cancels(struct call *c, const MPI_Request *handle)
{
    struct pending *pending = find(c, HANDLE(*handle), handle);
    if (!pending)
        return;
    pending->about.may_be_cancelled = true;
    struct recalled request = copy_of(pending);
    pending_unlock(pending->table);
    recall(c, &request, 0);
}

void frees(struct call *c)
{
    struct recalled request;
    if (c->request_count && take(find_awaited(c, 0), true, &request))
        recall(c, &request, request.flags | FLAG_FREES);
}

static bool was_cancelled(const struct operation *about, const MPI_Status *status)
{
    int is_cancelled = false;
    if (unlikely(about->may_be_cancelled))
        pmpi.Test_cancelled(status, &is_cancelled);
    return is_cancelled;
}

/* MPICH does not fill in the status of an MPI_Isendrecv, so what was asked for has to do. */
static void exchanged(struct call *c, const struct operation *about, const MPI_Status *status)
{
    if (strcmp(MPI_ABI_NAME, "mpich") != 0)
        received(c, status);
    else if (c->row->peer != PEER_NULL)
        c->row->bytes = about->bytes;
}

static int class_of(int error)
{
    int class = MPI_SUCCESS;
    pmpi.Error_class(error, &class);
    return class;
}

void completed(struct call *c, int count, const int *indices, const MPI_Status *statuses)
{
    for (int i = 0; i < count && c->request_count; i++) {
        const MPI_Status *status = &statuses[i];
        int error = unlikely(c->result != MPI_SUCCESS) ? class_of(status->MPI_ERROR) : MPI_SUCCESS;
        struct recalled request;
        if (error == MPI_ERR_PENDING ||
            !take(find_awaited(c, indices ? indices[i] : i), false, &request))
            continue;
        recall(c, &request, request.flags | FLAG_COMPLETES);
        if (unlikely(error != MPI_SUCCESS))
            c->row->event.flags |= FLAG_FAILED;
        else if (was_cancelled(&request.about, status))
            c->row->event.flags |= FLAG_CANCELLED;
        else if (unlikely(request.about.is_exchange))
            exchanged(c, &request.about, status);
        else if (request.flags & FLAG_RECEIVE)
            received(c, status);
        else if (request.about.is_file_read)
            transferred(c, status);
    }
}

bool survives_error(struct call *c)
{
    if (c->request_count && class_of(c->result) == MPI_ERR_IN_STATUS)
        return true;
    c->row->event.flags |= FLAG_FAILED;
    for (int i = 0; i < c->request_count; i++) {
        struct recalled request;
        if (c->requests[i] == MPI_REQUEST_NULL && take(find_awaited(c, i), true, &request))
            recall(c, &request, request.flags | FLAG_COMPLETES | FLAG_FAILED);
    }
    return false;
}
