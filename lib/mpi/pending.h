/* What each outstanding request, or message from a matched probe, stands for. Under
 * MPI_THREAD_MULTIPLE each thread keeps those that it posted in a table of its own, so that threads
 * share nothing until one completes another's. */
#pragma once

#include <sched.h>
#include <stdbool.h>

#include "mpi/lock.h"
#include "spool/layout.h"

struct operation {
    int64_t bytes; /* that each start of a persistent send moves, or that a receive has room for */
    uint32_t number; /* for the `request` column; 0 while a persistent request is inactive */
    bool is_persistent;
    bool is_file_read;
    bool is_exchange;
    bool may_be_cancelled;
};

struct pending {
    struct held held; /* the part that a reader of the spool sees */
    struct operation about;
    const void *address; /* where MPI put the handle */
    struct handle_entry *entry;
    struct pending_table *table;
    struct pending *next, *prev;
};

/* Start it zeroed. */
struct pending_table {
    _Atomic bool is_busy;
    _Atomic size_t count;
    uint32_t number, numbers_left;
    struct handle_entry *entries;
    struct pending *spare;
    size_t entries_after_sweep;
    struct pending_table *next;
};

/* Lets other threads find what is in it. */
void pending_register(struct pending_table *table);

/* The lock is all but never contended, and one instruction is all that it may cost. */
ALWAYS_INLINE void pending_lock(struct pending_table *table)
{
    while (!mpi_calls_are_serial &&
           unlikely(atomic_exchange_explicit(&table->is_busy, true, memory_order_acquire)))
        sched_yield();
}

ALWAYS_INLINE void pending_unlock(struct pending_table *table)
{
    atomic_store_explicit(&table->is_busy, false, memory_order_release);
}

/* A number that is not 0, and comes again only after 2^32 others. For the table's own thread. */
uint32_t pending_next_number(struct pending_table *table);

/* The next two lock the table of the record that they return. */

/* The caller fills the record in. NULL, with the loss counted, without memory. */
struct pending *pending_add(struct pending_table *own, uint64_t handle, const void *address);

/* MPI gives one handle to many requests that were complete from the start, and may give a handle
 * out again while the call that began at `tick` is still returning. The request that was last put
 * at `address` is meant, and failing that the oldest. */
struct pending *pending_find(struct pending_table *own, uint64_t handle, const void *address,
                             int64_t tick);

/* Leaves its table locked. */
void pending_remove(struct pending *pending);
