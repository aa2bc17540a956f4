#include "mpi/call.h"

#include <stdlib.h>

#include "base/undisturbed.h"
#include "spool/pages.h"
#include "spool/spool.h"

struct pending_table serial_table;

static void register_serial_table(void)
{
    pending_register(&serial_table);
}

struct mpi_thread *call_attach(struct thread *thread)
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
