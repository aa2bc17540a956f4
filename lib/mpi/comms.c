#include "mpi/comms.h"

#include <stdlib.h>

#include "base/intlist.h"
#include "base/undisturbed.h"
#include "mpi/lock.h"
#include "spool/spool.h"

struct comm {
    UT_hash_handle hh;
    uint64_t handle;
    struct comm_facts facts;
    uint32_t creations;
    char *members;
    char *remote_members;
};

THREAD_LOCAL struct comm_memo comm_memo;
_Atomic uint64_t comms_epoch = 1;

static struct comm *comms;

static struct comm *find(uint64_t handle)
{
    struct comm *comm;
    HASH_FIND_BYHASHVALUE(hh, comms, &handle, sizeof handle, hash_word(handle), comm);
    return comm;
}

void comms_look_up(uint64_t handle)
{
    tables_lock();
    const struct comm *comm = find(handle);
    comm_memo =
        (struct comm_memo){handle, comms_epoch, comm ? comm->facts : (struct comm_facts){0}};
    tables_unlock();
}

static void destroy(struct comm *comm)
{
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

/* Journals `comm` and keeps it, in place of whatever had its handle before. */
static void define(struct comm comm, struct comm_row row)
{
    row.members = comm.members;
    row.remote_members = comm.remote_members;
    struct comm *kept = malloc(sizeof *kept);
    int64_t index = kept ? spool_define(TABLE_COMMS, &row) : -1;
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
    HASH_ADD_BYHASHVALUE(hh, comms, handle, sizeof comm.handle, hash_word(comm.handle), kept);
    if (!kept->hh.tbl)
        destroy(kept);
    comms_epoch++;
    tables_unlock();
}

/* Lists the members of `group` as world ranks, and frees it. */
static char *describe_group(MPI_Group group, bool is_world, int *size)
{
    pmpi.Group_size(group, size);
    size_t count = (size_t)*size;
    int *own = calloc(2 * count + 1, sizeof *own);
    char *text = NULL;
    if (own) {
        int *in_world = own + count;
        for (int i = 0; i < *size; i++)
            own[i] = in_world[i] = i;
        /* Open MPI's translation takes time in the product of the two sizes. */
        if (!is_world) {
            MPI_Group world;
            pmpi.Comm_group(MPI_COMM_WORLD, &world);
            pmpi.Group_translate_ranks(group, *size, own, world, in_world);
            pmpi.Group_free(&world);
        }
        for (size_t i = 0; i < count; i++)
            in_world[i] = in_world[i] == MPI_UNDEFINED ? -1 : in_world[i];
        text = intlist_format(in_world, count);
    }
    free(own);
    pmpi.Group_free(&group);
    return text;
}

static void define_by_asking(MPI_Comm handle, struct comm_row row)
{
    UNDISTURBED();
    struct comm comm = {.handle = HANDLE(handle)};
    MPI_Group group;
    int is_inter;
    pmpi.Comm_rank(handle, &comm.facts.rank);
    pmpi.Comm_group(handle, &group);
    comm.members = describe_group(group, handle == MPI_COMM_WORLD, &comm.facts.size);
    pmpi.Comm_test_inter(handle, &is_inter);
    if (is_inter) {
        pmpi.Comm_remote_group(handle, &group);
        comm.remote_members = describe_group(group, false, &comm.facts.remote_size);
    }
    define(comm, row);
}

static void define_predefined(void)
{
    UNDISTURBED();
    spool_define(TABLE_COMMS, &(struct comm_row){.tag = TAG_NONE});
    define_by_asking(MPI_COMM_WORLD,
                     (struct comm_row){.tag = TAG_NONE, .origin = "MPI_COMM_WORLD"});
    define_by_asking(MPI_COMM_SELF, (struct comm_row){.tag = TAG_NONE, .origin = "MPI_COMM_SELF"});
}

void comms_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, define_predefined);
}

void comms_adopt(struct call *c)
{
    comms_init();
    on_handle(c, c->handle);
    if (!c->comm.row)
        define_by_asking((MPI_Comm)c->handle,
                         (struct comm_row){.tag = TAG_NONE, .origin = "unknown"});
    on_handle(c, c->handle);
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

void creates(struct call *c, MPI_Comm comm)
{
    comms_init();
    struct comm_row row = child_row(c, NULL);
    if (comm != MPI_COMM_NULL)
        define_by_asking(comm, row);
}

void copies(struct call *c, uint64_t handle)
{
    UNDISTURBED();
    struct comm comm = {.handle = handle, .facts = c->comm};
    struct comm_row row = child_row(c, &comm);
    define(comm, row);
}

void closed(struct call *c)
{
    tables_lock();
    struct comm *comm = find(c->handle);
    /* Another thread may already have been given the same handle for something new. */
    if (comm && comm->facts.row == c->comm.row)
        forget(comm);
    tables_unlock();
}
