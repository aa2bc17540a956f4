#include "mpi/pending.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/undisturbed.h"
#include "spool/spool.h"

enum {
    /* How far from the oldest and the newest an address is sought, lest copied handles make a
     * Waitall quadratic. */
    SEARCH_DEPTH = 64,
    MIN_SWEEP_ENTRIES = 4096,
};

/* It outlives its requests: MPI soon gives the handle out again, and a look-up is all it then
 * takes. */
struct handle_entry {
    UT_hash_handle hh;
    uint64_t handle;
    struct pending *requests; /* oldest first */
};

static struct handle_entry *entries;
static struct pending *spare;
static size_t sweep_at = MIN_SWEEP_ENTRIES;

uint32_t pending_next_number(void)
{
    static uint32_t last;
    return likely(++last) ? last : ++last;
}

ALWAYS_INLINE struct handle_entry *find_entry(uint64_t handle)
{
    struct handle_entry *entry;
    HASH_FIND_BYHASHVALUE(hh, entries, &handle, sizeof handle, hash_word(handle), entry);
    return entry;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it does not see HASH_DEL unlink the entry */
static void sweep_unused_entries(void)
{
    for (struct handle_entry *entry = entries, *next; entry; entry = next) {
        next = entry->hh.next;
        if (!entry->requests) {
            HASH_DEL(entries, entry);
            free(entry);
        }
    }
    sweep_at = 2 * HASH_COUNT(entries) + MIN_SWEEP_ENTRIES;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

NOINLINE static struct handle_entry *add_entry(uint64_t handle)
{
    UNDISTURBED();
    if (HASH_COUNT(entries) >= sweep_at)
        sweep_unused_entries();
    struct handle_entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->handle = handle;
    HASH_ADD_BYHASHVALUE(hh, entries, handle, sizeof handle, hash_word(handle), entry);
    if (entry->hh.tbl)
        return entry;
    free(entry);
    return NULL;
}

struct pending *pending_add(uint64_t handle, const void *address)
{
    struct handle_entry *entry = find_entry(handle);
    if (unlikely(!entry && !(entry = add_entry(handle))) ||
        unlikely(!spare && !(spare = calloc(1, sizeof *spare)))) {
        spool_count_loss(LOSS_RESOURCES);
        return NULL;
    }
    struct pending *pending = spare;
    spare = pending->next;
    pending->address = address;
    pending->entry = entry;
    DL_APPEND(entry->requests, pending);
    return pending;
}

struct pending *pending_find(uint64_t handle, const void *address)
{
    const struct handle_entry *entry = find_entry(handle);
    struct pending *oldest = entry ? entry->requests : NULL;
    if (likely(!oldest || !oldest->next))
        return oldest;
    struct pending *pending = oldest;
    for (int i = 0; pending && i < SEARCH_DEPTH; i++, pending = pending->next)
        if (pending->address == address)
            return pending;
    if (!pending)
        return oldest;
    pending = oldest->prev;
    for (int i = 0; i < SEARCH_DEPTH; i++, pending = pending->prev)
        if (pending->address == address)
            return pending;
    return oldest;
}

void pending_remove(struct pending *pending)
{
    DL_DELETE(pending->entry->requests, pending);
    LL_PREPEND(spare, pending);
}
