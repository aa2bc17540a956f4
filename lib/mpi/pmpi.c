#include "mpi/pmpi.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "base/files.h"
#include "base/kept.h"
#include "base/message.h"
#include "base/mpi_abi.h"
#include "base/undisturbed.h"
#include "mpi/linkage.h"
#include "record/recorder.h"

struct pmpi pmpi;
static void *library;
/* Whoever sees a mode sees the two above. */
static _Atomic enum pmpi_mode mode;

struct symbol {
    const char *name;
    size_t offset;
    bool is_variable;
};

#define FUNCTION(name) {"PMPI_" #name, offsetof(struct pmpi, name), false},
#define VARIABLE(name) {#name, offsetof(struct pmpi, name), true},

static const struct symbol symbols[] = {PMPI_HELPERS(FUNCTION) PMPI_VARIABLES(VARIABLE)};

enum pmpi_mode pmpi_mode(void)
{
    return mode;
}

static void *symbol_in(void *object, const char *symbol)
{
    void *address = object ? dlsym(object, symbol) : NULL;
    dlerror();
    return address;
}

void *pmpi_function(const char *symbol)
{
    return symbol_in(library, symbol);
}

/* For when the linker has dropped a library under --as-needed, because kprof defines all that the
 * program uses of it. Another MPI of the same soname may be on the default path. */
static void *load(const char *soname)
{
    char path[PATH_MAX];
    int flags = RTLD_LAZY | RTLD_GLOBAL;
    void *loaded = kprof_open_as_program ? kprof_open_as_program(dlopen, soname, flags)
                                         : dlopen(soname, flags);
    return loaded ? loaded : dlopen(path_format(path, "%s/%s", MPI_DIR, soname), flags);
}

void pmpi_load_fortran(void)
{
    const struct mpi_abi *abi = mpi_abi_named(MPI_ABI_NAME);
    for (size_t i = 0; abi && i < COUNT_OF(abi->fortran_sonames); i++)
        load(abi->fortran_sonames[i]);
}

static void *find_library(const void *caller)
{
    void *init = linkage_find("PMPI_Init", caller);
    if (init)
        return linkage_object(init);
    return linkage_next("MPI_Init", caller) ? NULL : load(MPI_SONAME);
}

/* NULL for one that is not known. */
static const struct mpi_abi *abi_of(void *object)
{
    for (const struct mpi_abi *abi = mpi_abis; abi->name; abi++)
        if (symbol_in(object, abi->symbol))
            return abi;
    return NULL;
}

static void look_up_symbols(void *object, struct pmpi *found)
{
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        /* A program may hold its own copy of a variable, and then that is the handle. */
        void *address = symbols[i].is_variable ? dlsym(RTLD_DEFAULT, symbols[i].name) : NULL;
        *(void **)((char *)found + symbols[i].offset) =
            address ? address : symbol_in(object, symbols[i].name);
    }
}

/* Code that is built for several MPIs, as mpi4py is, asks through weak references which functions
 * there are. It must not take kprof's entry points for its MPI's. */
static void *hide_if_absent(const char *symbol, bool is_weak, void *target)
{
    return is_weak && linkage_is_kprofs(target) && !pmpi_function(symbol) ? NULL : target;
}

static void report_foreign(const struct mpi_abi *abi)
{
    if (!recorder_start(CHANNEL_MPI))
        return;
    recorder_note_gap("MPI calls: this libkprof was built for another MPI");
    if (!recorder_speaks_for_job())
        return;
    if (abi && strstr(BUILT_MPI_ABIS, abi->name))
        message("MPI calls are not traced: the program uses %s, and this libkprof is for another "
                "MPI; run it with `kprof-run --mpi %s`",
                abi->title, abi->name);
    else
        message("MPI calls are not traced: the program uses %s, and kprof was not built for that",
                abi ? abi->title : "an MPI of unknown ABI");
}

void pmpi_resolve(const void *caller)
{
    UNDISTURBED();
    if (mode != PMPI_UNRESOLVED)
        return;
    /* Outside the lock, which a thread in a library's constructor could be waiting for. */
    struct pmpi found;
    void *object = find_library(caller);
    const struct mpi_abi *abi = abi_of(object);
    bool is_native = object && abi == mpi_abi_named(MPI_ABI_NAME);
    look_up_symbols(object, &found);

    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool is_first = mode == PMPI_UNRESOLVED;
    if (is_first) {
        pmpi = found;
        library = object;
        mode = is_native ? PMPI_NATIVE : PMPI_FOREIGN;
    }
    pthread_mutex_unlock(&lock);
    if (is_first && object)
        linkage_rewrite(caller, hide_if_absent);
    if (is_first && object && !is_native)
        report_foreign(abi);
}
