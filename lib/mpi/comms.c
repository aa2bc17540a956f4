#include "mpi/comms.h"

#include <stdlib.h>

#include "base/undisturbed.h"
#include "mpi/lock.h"
#include "mpi/members.h"
#include "spool/pages.h"
#include "spool/spool.h"

struct comm {
    UT_hash_handle hh;
    uint64_t handle;
    struct comm_facts facts;
    uint32_t creations;
    char *members;
    char *remote_members;
};

_Atomic uint64_t comms_epoch = 1;

static struct comm *comms;

/* A record in the spool that no communicator is using. */
static struct spare {
    struct held held;
    struct spare *next;
} * spares;

static struct comm *find(uint64_t handle)
{
    struct comm *comm;
    HASH_FIND_BYHASHVALUE(hh, comms, &handle, sizeof handle, hash_word(handle), comm);
    return comm;
}

static void look_up(struct comm_memo *memo, uint64_t handle)
{
    static struct held unknown;
    tables_lock();
    const struct comm *comm = find(handle);
    *memo = (struct comm_memo){handle, comms_epoch,
                               comm ? comm->facts : (struct comm_facts){.held = &unknown}};
    tables_unlock();
}

void comms_recall(struct mpi_thread *own, uint64_t handle)
{
    struct comm_memo *memo = &own->memos[hash_word(handle) % COUNT_OF(own->memos)];
    if (!memo_holds(memo, handle))
        look_up(memo, handle);
    own->last_memo = *memo;
}

static struct held *take_record(void)
{
    struct held_page *page = spares ? NULL : pages_add_held();
    for (size_t i = 0; page && i < COUNT_OF(page->records); i++)
        LL_PREPEND(spares, (struct spare *)&page->records[i]);
    struct spare *spare = spares;
    if (spare)
        spares = spare->next;
    return (struct held *)spare;
}

static void destroy(struct comm *comm)
{
    if (comm->facts.held) {
        comm->facts.held->state = HELD_NOTHING;
        LL_PREPEND(spares, (struct spare *)comm->facts.held);
    }
    free(comm->members);
    free(comm->remote_members);
    free(comm);
}

static void forget(struct comm *comm)
{
    HASH_DEL(comms, comm);
    destroy(comm);
    comms_epoch++;
}

static void define_none(void)
{
    spool_define(TABLE_COMMS, &(struct comm_row){.tag = TAG_NONE});
}

static uint64_t hash_members(const char *members)
{
    uint64_t hash = HASH_START;
    hash_text(&hash, members ? members : "");
    return hash;
}

/* The same on every member. What its parent does not tell apart, goes by the order among the live
 * ones with the same members. */
static uint64_t shared_id(const struct comm_row *row, uint64_t parent_id)
{
    uint64_t id = hash_members(row->members) + hash_members(row->remote_members);
    hash_bytes(&id, &row->tag, sizeof row->tag);
    if (row->sequence && row->tag == TAG_NONE) {
        hash_bytes(&id, &parent_id, sizeof parent_id);
        hash_bytes(&id, &row->sequence, sizeof row->sequence);
        return id;
    }
    hash_text(&id, row->origin);
    for (bool was_taken = true; was_taken;) {
        was_taken = false;
        for (const struct comm *other = comms; other; other = other->hh.next)
            if (other->facts.held->comm_id == id) {
                was_taken = true;
                id++;
            }
    }
    return id;
}

/* Journals `comm` and keeps it, in place of whatever had its handle before. */
static void define(struct comm comm, struct comm_row row, uint64_t parent_id)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, define_none);
    row.members = comm.members;
    row.remote_members = comm.remote_members;
    struct comm *kept = malloc(sizeof *kept);
    uint64_t offset;
    int64_t index = kept ? spool_define_at(TABLE_COMMS, &row, &offset) : -1;
    if (index < 0) {
        free(comm.members);
        free(comm.remote_members);
        free(kept);
        return;
    }
    *kept = comm;
    kept->facts.row = (uint32_t)index;

    tables_lock();
    struct comm *stale = find(comm.handle);
    if (stale)
        forget(stale);
    kept->facts.held = take_record();
    if (kept->facts.held) {
        *kept->facts.held = (struct held){.comm_id = shared_id(&row, parent_id),
                                          .journal_offset = offset,
                                          .comm = kept->facts.row,
                                          .state = HELD_COMM};
        HASH_ADD_BYHASHVALUE(hh, comms, handle, sizeof comm.handle, hash_word(comm.handle), kept);
    }
    if (!kept->facts.held || !kept->hh.tbl)
        destroy(kept);
    comms_epoch++;
    tables_unlock();
}

static void define_by_asking(MPI_Comm handle, struct comm_row row, uint64_t parent_id)
{
    UNDISTURBED();
    struct comm comm = {.handle = HANDLE(handle)};
    MPI_Group group;
    int is_inter;
    pmpi.Comm_rank(handle, &comm.facts.rank);
    pmpi.Comm_group(handle, &group);
    comm.members = members_describe(group, handle == MPI_COMM_WORLD, &comm.facts.size);
    pmpi.Comm_test_inter(handle, &is_inter);
    if (is_inter) {
        pmpi.Comm_remote_group(handle, &group);
        comm.remote_members = members_describe(group, false, &comm.facts.remote_size);
    }
    define(comm, row, parent_id);
}

static void define_unmade(MPI_Comm handle, const char *origin)
{
    define_by_asking(handle, (struct comm_row){.tag = TAG_NONE, .origin = origin}, 0);
}

void comms_define_world(void)
{
    define_unmade(MPI_COMM_WORLD, "MPI_COMM_WORLD");
    define_unmade(MPI_COMM_SELF, "MPI_COMM_SELF");
}

void comms_adopt(MPI_Comm handle)
{
    struct comm_memo known;
    look_up(&known, HANDLE(handle));
    if (!known.facts.row)
        define_unmade(handle, handle == MPI_COMM_WORLD  ? "MPI_COMM_WORLD"
                              : handle == MPI_COMM_SELF ? "MPI_COMM_SELF"
                                                        : "unknown");
}

/* The row for what `c` made. Every member counts its parent's collective creations alike, which is
 * what joins their rows afterwards. With `twin`, the parent's members are copied there. */
static struct comm_row child_row(const struct call *c, struct comm *twin)
{
    struct comm_row row = {.parent = c->row->comm, .tag = c->row->tag, .origin = c->name};
    tables_lock();
    struct comm *parent = row.parent ? find(c->handle) : NULL;
    if (parent && c->row->event.flags & FLAG_COLLECTIVE)
        row.sequence = ++parent->creations;
    if (parent && twin) {
        twin->members = parent->members ? strdup(parent->members) : NULL;
        twin->remote_members = parent->remote_members ? strdup(parent->remote_members) : NULL;
    }
    tables_unlock();
    return row;
}

static uint64_t parent_id(const struct call *c)
{
    return c->row->comm ? c->comm->held->comm_id : 0;
}

void creates(struct call *c, MPI_Comm comm)
{
    struct comm_row row = child_row(c, NULL);
    if (comm != MPI_COMM_NULL)
        define_by_asking(comm, row, parent_id(c));
}

void copies(struct call *c, uint64_t handle)
{
    UNDISTURBED();
    struct comm comm = {.handle = handle, .facts = *c->comm};
    struct comm_row row = child_row(c, &comm);
    define(comm, row, parent_id(c));
}

void closed(struct call *c)
{
    tables_lock();
    struct comm *comm = find(c->handle);
    /* Another thread may already have been given the same handle for something new. */
    if (comm && comm->facts.row == c->comm->row)
        forget(comm);
    tables_unlock();
}
