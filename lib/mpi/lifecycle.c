#include "mpi/lifecycle.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/undisturbed.h"
#include "mpi/comms.h"
#include "mpi/lock.h"

bool mpi_calls_are_serial;
pthread_mutex_t mpi_tables_lock = PTHREAD_MUTEX_INITIALIZER;

static bool saw_init;
static bool is_shadowed;

void lifecycle_started(void)
{
    saw_init = true;
    int rank;
    int ranks;
    int level;
    int length;
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    pmpi.Comm_size(MPI_COMM_WORLD, &ranks);
    pmpi.Query_thread(&level);
    pmpi.Get_library_version(library, &length);
    library[strcspn(library, ",\n")] = '\0';
    mpi_calls_are_serial = level != MPI_THREAD_MULTIPLE;
    recorder_mpi_started(rank, ranks, library);
    if (pmpi_mode() == PMPI_RECORD && recorder_is_running())
        comms_init();
}

static const struct link_map *object_of(const void *address)
{
    Dl_info info;
    struct link_map *object;
    return address && dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

/* The object whose MPI_Init the program calls. */
static const struct link_map *init_provider(void)
{
    const struct link_map *provider = object_of(dlsym(RTLD_DEFAULT, "MPI_Init"));
    dlerror();
    return provider;
}

/* At start-up, so that nobody learns of it only after a day's run. The program itself, which has no
 * name here, may hold a second copy of kprof. */
__attribute__((constructor)) static void check_link_order(void)
{
    UNDISTURBED();
    if (!(recorder_peek_channels() & CHANNEL_MPI))
        return;
    const struct link_map *provider = init_provider();
    is_shadowed = provider && provider != object_of(check_link_order) && *provider->l_name;
    if (is_shadowed && recorder_speaks_for_job())
        message("MPI calls are not traced, because %s comes before libkprof; link with -lkprof "
                "first, or use kprof-run",
                provider->l_name);
}

__attribute__((destructor)) static void check_for_bypass(void)
{
    UNDISTURBED();
    if (is_shadowed) {
        recorder_note_gap("MPI calls: another library came before libkprof");
        return;
    }
    if (pmpi_mode() == PMPI_FOREIGN)
        recorder_note_gap("MPI calls: kprof was built for another MPI");
    if (saw_init || pmpi_mode() == PMPI_FOREIGN || !getenv(CHANNELS_SETTING->name))
        return;
    const struct link_map *provider = init_provider();
    if (provider != object_of(check_for_bypass) && provider && !*provider->l_name)
        return;
    int (*initialized)(int *) = (int (*)(int *))dlsym(RTLD_DEFAULT, "PMPI_Initialized");
    int has_started = false;
    if (initialized)
        initialized(&has_started);
    if (!has_started || !recorder_wants(CHANNEL_MPI))
        return;
    static const char cause[] =
        "MPI calls: MPI was started past kprof's C wrappers, as by Fortran or without kprof-run";
    recorder_note_gap(cause);
    if (recorder_speaks_for_job())
        message("the trace lacks %s", cause);
}
