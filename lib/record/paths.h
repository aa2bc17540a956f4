/* Interning of the places that events come from: enclosing range, kind, name and call site. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/compiler.h"
#include "base/hash.h"

enum path_kind {
    PATH_MPI,
    PATH_RANGE,
    PATH_MARK,
    PATH_COUNTER,
};

#define ROOT_SCOPE 0

/* Never changed or freed once made, but for `next`. */
struct path {
    const void *caller;
    const char *name; /* for PATH_MPI the wrapper's own string, otherwise a copy */
    uint32_t parent;
    enum path_kind kind;
    uint32_t row;
    /* What events inside this range take as their parent: the first row with this name here, so
     * that a second call site does not double the tree below. */
    uint32_t scope;
    struct path *next;
};

/* A thread's recent paths. Start it zeroed. */
struct path_cache {
    const struct path *entries[1024];
};

bool paths_init(void);

/* NULL, with the loss counted, only if memory or storage failed. */
const struct path *path_intern(struct path_cache *cache, uint32_t parent, enum path_kind kind,
                               const char *name, const void *caller);

ALWAYS_INLINE const struct path **path_cache_entry(struct path_cache *cache, uint32_t parent,
                                                   uint64_t name_key, const void *caller)
{
    uint64_t key = name_key + ((uintptr_t)caller << 12) + ((uint64_t)parent << 24);
    return &cache->entries[hash_word(key) >> 22];
}

/* The text is compared every time, because the caller may have reused its buffer. */
ALWAYS_INLINE bool path_is(const struct path *path, uint32_t parent, enum path_kind kind,
                           const char *name, const void *caller)
{
    return path && path->caller == caller && path->parent == parent &&
           (kind == PATH_MPI ? path->name == name
                             : path->kind == kind && !strcmp(path->name, name));
}

ALWAYS_INLINE const struct path *path_find(struct path_cache *cache, uint32_t parent,
                                           enum path_kind kind, const char *name,
                                           const void *caller)
{
    const struct path *path = *path_cache_entry(cache, parent, (uintptr_t)name, caller);
    return likely(path_is(path, parent, kind, name, caller))
               ? path
               : path_intern(cache, parent, kind, name, caller);
}
