#include "mpi/binding.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/undisturbed.h"
#include "mpi/linkage.h"
#include "mpi/wrappers.h"
#include "record/recorder.h"

enum {
    MAX_SYMBOL_BYTES = 128
};

static const struct wrapper *wrapper_named(const char *symbol)
{
    const struct wrapper *const lists[] = {plain_wrappers, large_wrappers};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct wrapper *wrapper = lists[i]; wrapper->twin; wrapper++)
            if (!strcmp(wrapper->twin + 1, symbol))
                return wrapper;
    return NULL;
}

/* NULL unless calls of `symbol`, an MPI_ name, should pass through kprof. */
static void *recorder_for(const char *symbol)
{
    const struct wrapper *wrapper = wrapper_named(symbol);
    void *real = wrapper ? pmpi_function(wrapper->twin) : NULL;
    if (!real || pmpi_mode() == PMPI_FOREIGN ||
        !(wrapper->is_lifecycle || recorder_wants(CHANNEL_MPI)))
        return NULL;
    __atomic_store_n(wrapper->real, real, __ATOMIC_RELAXED);
    return wrapper->recorder;
}

static int fail(void)
{
    return MPI_ERR_OTHER;
}

static void *or_failure(void *function, const char *symbol)
{
    if (!function)
        message("the program calls %s, which none of its libraries has", symbol);
    return function ? function : (void *)fail;
}

void *bind_c(const char *symbol, const void *caller)
{
    UNDISTURBED();
    char twin[MAX_SYMBOL_BYTES];
    snprintf(twin, sizeof twin, "P%s", symbol);
    pmpi_resolve(caller);
    void *target = recorder_for(symbol);
    target = target ? target : pmpi_function(twin);
    /* A library of serial stubs has no twins. */
    return or_failure(target ? target : linkage_next(symbol, caller), symbol);
}

static void *redirection(const char *symbol, bool is_weak, void *target)
{
    (void)is_weak;
    void *recorder = recorder_for(symbol + (*symbol == 'P'));
    return recorder ? recorder : target;
}

/* MPI's Fortran bindings convert handles, statuses, strings and the special addresses, and then
 * call the C function, mostly by its PMPI_ name. Pointing those calls at the recorders spares kprof
 * all of that, and counts each call once. */
static void redirect_bindings(const void *twin)
{
    static const char *const marks[] = {"pmpi_init_", "pmpi_init_f08_", "pmpir_init_f08_"};
    static const void *_Atomic redirected[COUNT_OF(marks)];
    pmpi_resolve(twin);
    for (size_t i = 0; i < COUNT_OF(marks) && recorder_wants(CHANNEL_ALL); i++) {
        const void *binding = linkage_find(marks[i], twin);
        if (!binding || redirected[i] == binding)
            continue;
        if (!linkage_rewrite(binding, redirection))
            recorder_note_gap(
                "the details of Fortran's MPI calls: its library cannot be redirected");
        redirected[i] = binding;
    }
}

/* One entry point stands for several spellings, of which a library has any or all. */
static void *find_spelling(const char *stem, enum fortran_form form, bool as_twin,
                           const void *caller)
{
    static const char *const endings[][4] = {
        [FORTRAN_77] = {"_", "__", ""},
        [FORTRAN_08] = {"_f08_", "_f08ts_"},
        [FORTRAN_08_LARGE] = {"_f08_large_", "_f08ts_large_"},
    };
    /* MPICH 4.0 has the second for mpi_f08. */
    static const char *const twins[] = {"pmpi", "pmpir"};
    char symbol[MAX_SYMBOL_BYTES];
    void *found = NULL;
    for (const char *const *ending = endings[form]; !found && *ending; ending++)
        for (size_t i = 0; !found && i < (as_twin ? COUNT_OF(twins) : 1); i++) {
            snprintf(symbol, sizeof symbol, "%s%s%s", as_twin ? twins[i] : "mpi",
                     stem + strlen("mpi"), *ending);
            found = as_twin ? linkage_find(symbol, caller) : linkage_next(symbol, caller);
        }
    return found;
}

void *bind_fortran(const char *stem, enum fortran_form form, const void *caller)
{
    UNDISTURBED();
    void *twin = find_spelling(stem, form, true, caller);
    void *stub = twin ? NULL : find_spelling(stem, form, false, caller);
    if (stub)
        return stub;
    if (!twin) {
        pmpi_load_fortran();
        twin = find_spelling(stem, form, true, caller);
    }
    if (twin)
        redirect_bindings(twin);
    return or_failure(twin, stem);
}
