#include "mpi/pmpi.h"

#include <dlfcn.h>
#include <stddef.h>

#include "base/message.h"
#include "base/undisturbed.h"
#include "record/recorder.h"

struct pmpi pmpi;
_Atomic enum pmpi_mode pmpi_state;

struct symbol {
    const char *name;
    size_t offset;
    bool is_variable;
};

#define FUNCTION(name) {"PMPI_" #name, offsetof(struct pmpi, name), false},
#define VARIABLE(name) {#name, offsetof(struct pmpi, name), true},

static const struct symbol symbols[] = {
#define CALL(name, ...) FUNCTION(name)
#define LIFECYCLE CALL
#include "mpi/calls.def"
    PMPI_HELPERS(FUNCTION) PMPI_VARIABLES(VARIABLE)};

/* A handle for the loaded object that holds `address`. */
static void *object_at(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                                             : NULL;
}

static void *find_library(const void *caller)
{
    /* Where the loader would have found it: globally, then among the caller's own dependencies. */
    void *init = dlsym(RTLD_DEFAULT, "PMPI_Init");
    void *scope = init ? NULL : object_at(caller);
    if (scope)
        init = dlsym(scope, "PMPI_Init");
    if (init)
        return object_at(init);
    /* The linker dropped MPI under --as-needed, because kprof defines all that the program uses. */
    void *library = dlopen(MPI_SONAME, RTLD_LAZY | RTLD_GLOBAL);
    return library ? library : dlopen(MPI_DIR "/" MPI_SONAME, RTLD_LAZY | RTLD_GLOBAL);
}

/* Returns the name of a symbol that is missing, if any. */
static const char *look_up_symbols(void *library, struct pmpi *found)
{
    const char *missing = NULL;
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        /* A program may hold its own copy of a variable, and then that is the handle. */
        void *address = symbols[i].is_variable ? dlsym(RTLD_DEFAULT, symbols[i].name) : NULL;
        if (!address && !(address = dlsym(library, symbols[i].name)))
            missing = symbols[i].name;
        *(void **)((char *)found + symbols[i].offset) = address;
    }
    return missing;
}

bool pmpi_resolve(const void *caller)
{
    UNDISTURBED();
    /* Outside the lock, which a thread in a library's constructor could be waiting for. */
    struct pmpi found;
    void *library = find_library(caller);
    const char *missing = library ? look_up_symbols(library, &found) : NULL;
    dlerror();
    if (!library) {
        message("the program calls MPI, but no shared MPI library can be loaded");
        return false;
    }

    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    bool is_wanted = recorder_wants(CHANNEL_MPI);
    pthread_mutex_lock(&lock);
    if (pmpi_mode() == PMPI_UNRESOLVED) {
        pmpi = found;
        pmpi_state = missing ? PMPI_FOREIGN : is_wanted ? PMPI_RECORD : PMPI_FORWARD;
        if (missing && is_wanted && recorder_speaks_for_job())
            message(
                "MPI calls are not traced: this kprof was built for another MPI (%s is missing)",
                missing);
    }
    pthread_mutex_unlock(&lock);
    return true;
}
