#include "mpi/call.h"

#include <stdlib.h>

#include "base/undisturbed.h"
#include "record/callers.h"
#include "spool/pages.h"
#include "spool/spool.h"

struct pending_table serial_table;

static void register_serial_table(void)
{
    pending_register(&serial_table);
}

static struct mpi_thread *attach(struct thread *thread)
{
    UNDISTURBED();
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_serial_table);
    struct mpi_thread *own = calloc(1, sizeof *own);
    if (!own) {
        spool_count_loss(LOSS_RESOURCES);
        return NULL;
    }
    own->awaited = pages_add_awaited(thread->slot);
    own->awaited_room = own->awaited ? COUNT_OF(own->awaited->handles) : 0;
    own->caller_levels = recorder_settings()->callers;
    pending_register(&own->table);
    return thread->mpi = own;
}

uint32_t call_find_path(struct thread *thread, const char *name, const void *caller)
{
    struct mpi_thread *own = likely(thread->mpi) ? thread->mpi : attach(thread);
    if (!own)
        return 0;
    const void *site = own->caller_levels ? callers_of(caller, own->caller_levels) : caller;
    const struct path *path = path_find(&thread->paths, thread->scope, PATH_MPI, name, site);
    if (path && !own->caller_levels)
        *site_memo(own, caller) = (struct site_memo){caller, name, thread->scope, path->row};
    return path ? path->row : 0;
}
