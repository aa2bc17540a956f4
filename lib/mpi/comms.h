/* Communicators, windows and files: from a handle to a row of `comms`, with no communication. */
#pragma once

#include "mpi/call.h"

/* The thread's last look-up, good while no handle has come or gone. */
struct comm_memo {
    uint64_t handle;
    uint64_t epoch;
    struct comm_facts facts;
};
extern INTERNAL THREAD_LOCAL struct comm_memo comm_memo;
extern INTERNAL _Atomic uint64_t comms_epoch;

void comms_look_up(uint64_t handle);

/* Defines MPI_COMM_WORLD and MPI_COMM_SELF, as rows 1 and 2. */
void comms_init(void);

/* Defines c's communicator, once a successful call has shown that the handle is valid. */
void comms_adopt(struct call *c);

/* Before the call */

ALWAYS_INLINE void on_handle(struct call *c, uint64_t handle)
{
    /* Relaxed: the application must itself order a handle's creation before its use. */
    if (unlikely(comm_memo.handle != handle ||
                 comm_memo.epoch != atomic_load_explicit(&comms_epoch, memory_order_relaxed)))
        comms_look_up(handle);
    c->handle = handle;
    c->comm = comm_memo.facts;
    c->row->comm = c->comm.row;
}

ALWAYS_INLINE void exchange_tag(struct call *c, uint16_t flags, MPI_Comm comm, int tag)
{
    on_handle(c, HANDLE(comm));
    c->comm_is_new = !c->comm.row;
    c->row->event.flags = flags;
    c->row->tag = stored_tag(tag);
}

ALWAYS_INLINE void exchange(struct call *c, uint16_t flags, MPI_Comm comm, int peer, int tag)
{
    exchange_tag(c, flags, comm, tag);
    with_peer(c, peer);
}

ALWAYS_INLINE void collective_on(struct call *c, uint64_t handle)
{
    on_handle(c, handle);
    c->row->event.flags = FLAG_COLLECTIVE;
}

ALWAYS_INLINE void collective(struct call *c, MPI_Comm comm)
{
    collective_on(c, HANDLE(comm));
    c->comm_is_new = !c->comm.row;
}

ALWAYS_INLINE void rooted(struct call *c, MPI_Comm comm, int root)
{
    collective(c, comm);
    with_peer(c, root);
}

/* After the call */

/* `comm`, which may be MPI_COMM_NULL, was made from c's communicator. */
void creates(struct call *c, MPI_Comm comm);

/* `handle` has the members of c's communicator. MPI is not asked, as it may not be usable yet. */
void copies(struct call *c, uint64_t handle);

/* c's handle is gone. */
void closed(struct call *c);
