/* For each thread, the chain of work that it has had to wait for or do itself, since the run began:
 * the critical path, were the run to end there. A thread that waits drops its own chain and takes
 * up that of the late one, so the chains form a tree. A token names a chain by its last step. */
#pragma once

#include "analysis/causes/containers.h"

struct step {
    uint32_t before; /* a lower token; 0 at the run's start */
    uint32_t deed;   /* an activity of one rank */
    int64_t ns;
};

/* Start it zeroed. */
struct trail {
    struct step *steps;
    uint32_t count, capacity;
    uint32_t limit; /* at which compacting pays */
};

void trail_grow(struct trail *trail);

ALWAYS_INLINE uint32_t trail_add(struct trail *trail, struct step step)
{
    if (unlikely(trail->count == trail->capacity))
        trail_grow(trail);
    trail->steps[trail->count] = step;
    return trail->count++;
}

typedef void token_visit(void *context, uint32_t *token);

/* Drops the chains that nobody holds, and between two forks sums the steps of each deed.
 * `visit_tokens` is to call `visit` on every token that is held. */
void trail_compact(struct trail *trail, size_t deeds,
                   void (*visit_tokens)(void *holder, token_visit *visit, void *context),
                   void *holder);
