/* Checks that the program's MPI calls really come through kprof, and says so if they do not. */
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/undisturbed.h"
#include "mpi/lifecycle.h"
#include "mpi/linkage.h"
#include "record/recorder.h"

static bool is_shadowed;

/* The library whose MPI_Init the program calls, if that is not kprof's. The program itself, whose
 * name is empty here, may hold a second copy of kprof. */
static const char *other_provider(void)
{
    const void *init = linkage_find("MPI_Init", NULL);
    return linkage_is_kprofs(init) ? NULL : linkage_name(init);
}

/* At start-up, so that nobody learns of it only after a day's run. */
__attribute__((constructor)) static void check_link_order(void)
{
    UNDISTURBED();
    const char *provider = recorder_peek_channels() & CHANNEL_MPI ? other_provider() : NULL;
    /* A second libkprof is what kprof-run inside kprof-run leaves. */
    is_shadowed = provider && *provider && !strstr(provider, "libkprof");
    if (is_shadowed && recorder_speaks_for_job())
        message("MPI calls are not traced, because %s comes before libkprof; link with -lkprof "
                "first, or use kprof-run",
                provider);
}

__attribute__((destructor)) static void check_for_bypass(void)
{
    UNDISTURBED();
    if (is_shadowed)
        recorder_note_gap("MPI calls: another library came before libkprof");
    if (is_shadowed || lifecycle_saw_start() || pmpi_mode() == PMPI_FOREIGN ||
        !getenv(CHANNELS_SETTING->name) || other_provider())
        return;
    int (*initialized)(int *) = (int (*)(int *))linkage_find("PMPI_Initialized", NULL);
    int has_started = false;
    if (initialized)
        initialized(&has_started);
    if (!has_started || !recorder_wants(CHANNEL_MPI))
        return;
    static const char cause[] = "MPI calls: MPI was started past kprof, as when kprof is loaded "
                                "later; use kprof-run";
    recorder_note_gap(cause);
    if (recorder_speaks_for_job())
        message("the trace lacks %s", cause);
}
