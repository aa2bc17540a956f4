#include "analysis/causes/trail.h"

#include <string.h>

enum {
    MIN_LIMIT = 16384
};

/* A step that is held counts as a fork. */
enum need {
    UNNEEDED,
    NEEDED,
    FORK,
};

void trail_grow(struct trail *trail)
{
    trail->capacity = 2 * trail->capacity + 1024;
    trail->steps = g_renew(struct step, trail->steps, trail->capacity);
    if (trail->count == 0)
        trail->steps[trail->count++] = (struct step){0};
}

struct compaction {
    const struct step *steps;
    struct trail new;
    uint8_t *needs;
    uint32_t *new_tokens; /* of the forks */
    size_t tokens_held;
    int64_t *sums_ns; /* by deed; all 0 between two stretches */
    uint32_t *deeds;  /* those of the stretch at hand */
};

static void hold(void *context, uint32_t *held)
{
    struct compaction *compaction = context;
    const struct step *steps = compaction->steps;
    uint8_t *needs = compaction->needs;
    uint32_t token = *held;
    for (; needs[token] == UNNEEDED; token = steps[token].before)
        needs[token] = NEEDED;
    needs[token] = needs[*held] = FORK;
    compaction->tokens_held++;
}

static void renumber(void *context, uint32_t *token)
{
    *token = ((const struct compaction *)context)->new_tokens[*token];
}

/* Sums the steps from a fork back to the one before it. */
static void copy_stretch(struct compaction *compaction, uint32_t fork)
{
    const struct step *steps = compaction->steps;
    const uint8_t *needs = compaction->needs;
    int64_t *sums_ns = compaction->sums_ns;
    uint32_t *deed = compaction->deeds;
    uint32_t token = fork;
    do {
        const struct step step = steps[token];
        if (unlikely(!sums_ns[step.deed]))
            *deed++ = step.deed;
        sums_ns[step.deed] += step.ns;
        token = step.before;
    } while (needs[token] != FORK);

    token = compaction->new_tokens[token];
    while (deed > compaction->deeds) {
        deed--;
        token = trail_add(&compaction->new, (struct step){token, *deed, sums_ns[*deed]});
        sums_ns[*deed] = 0;
    }
    compaction->new_tokens[fork] = token;
}

void trail_compact(struct trail *trail, size_t deeds,
                   void (*visit_tokens)(void *holder, token_visit *visit, void *context),
                   void *holder)
{
    if (trail->count <= MAX(trail->limit, MIN_LIMIT))
        return;
    g_autofree uint8_t *needs = g_new0(uint8_t, trail->count);
    g_autofree uint32_t *new_tokens = g_new(uint32_t, trail->count);
    g_autofree int64_t *sums_ns = g_new0(int64_t, deeds);
    g_autofree uint32_t *met = g_new(uint32_t, deeds);
    struct compaction compaction = {trail->steps, {0}, needs, new_tokens, 0, sums_ns, met};
    trail_grow(&compaction.new);
    needs[0] = FORK;
    new_tokens[0] = 0;
    visit_tokens(holder, hold, &compaction);
    const uint8_t *end = needs + trail->count;
    for (const uint8_t *fork = needs; (fork = memchr(fork + 1, FORK, (size_t)(end - fork - 1)));)
        copy_stretch(&compaction, (uint32_t)(fork - needs));
    visit_tokens(holder, renumber, &compaction);

    trail->count = compaction.new.count;
    trail->limit = (uint32_t)MIN(4 * (trail->count + compaction.tokens_held) + deeds, INT32_MAX);
    memcpy(trail->steps, compaction.new.steps, trail->count * sizeof *trail->steps);
    g_free(compaction.new.steps);
}
