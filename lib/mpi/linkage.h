/* Questions to the dynamic loader, asked for the code that called kprof. That code may have come in
 * through dlopen, with libraries that nothing else in the process sees. */
#pragma once

#include <stdbool.h>

/* A handle for the loaded object that holds `address`; NULL if none does. */
void *linkage_object(const void *address);

/* That object's file: "" for the program, NULL if there is none. */
const char *linkage_name(const void *address);

/* What the loader would give `caller` for `symbol`; NULL if nothing. */
void *linkage_find(const char *symbol, const void *caller);

/* The same, had kprof not defined it. */
void *linkage_next(const char *symbol, const void *caller);

bool linkage_is_kprofs(const void *address);

/* Points each of one object's references to an MPI_ or PMPI_ function at what `choose` returns for
 * it. The object is the one that holds `address`. False if one could not be changed. */
bool linkage_rewrite(const void *address,
                     void *(*choose)(const char *symbol, bool is_weak, void *target));
