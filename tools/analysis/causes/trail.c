#include "analysis/causes/trail.h"

enum {
    MIN_LIMIT = 32768,
    /* A step is needed by so many others; one that is held counts as a fork. */
    FORK = 2,
};

void trail_grow(struct trail *trail)
{
    trail->capacity = 2 * trail->capacity + 1024;
    trail->steps = g_renew(struct step, trail->steps, trail->capacity);
    if (trail->count == 0)
        trail->steps[trail->count++] = (struct step){0};
}

struct compaction {
    const struct trail *old;
    struct trail new;
    uint8_t *needs;
    uint32_t *new_tokens; /* of the forks */
    size_t tokens_held;
    /* Where an activity and rank was last put. Two that collide are summed some other time. */
    uint32_t *recent;
    uint32_t recent_mask;
};

static void hold(void *context, uint32_t *token)
{
    struct compaction *compaction = context;
    compaction->needs[*token] = FORK;
    compaction->tokens_held++;
}

static void renumber(void *context, uint32_t *token)
{
    *token = ((const struct compaction *)context)->new_tokens[*token];
}

/* Copies the steps from a fork back to the one before it. */
static void copy_stretch(struct compaction *compaction, uint32_t fork)
{
    struct trail *new = &compaction->new;
    const uint32_t first = new->count;
    const uint64_t salt = compaction->old->count;
    uint32_t token = fork;
    do {
        const struct step *step = &compaction->old->steps[token];
        uint64_t hash = (PAIR(step->activity, step->rank) ^ salt) * 0x9e3779b97f4a7c15U;
        uint32_t *recent = &compaction->recent[(hash ^ hash >> 25) >> 32 & compaction->recent_mask];
        struct step *sum = &new->steps[*recent];
        if (*recent >= first && sum->activity == step->activity && sum->rank == step->rank)
            sum->ns += step->ns;
        else
            *recent = trail_add(new, *step);
        token = step->before;
    } while (compaction->needs[token] < FORK);

    /* They were met last first. */
    for (uint32_t low = first, high = new->count - 1; low < high; low++, high--) {
        struct step later = new->steps[low];
        new->steps[low] = new->steps[high];
        new->steps[high] = later;
    }
    for (uint32_t i = first; i < new->count; i++)
        new->steps[i].before = i == first ? compaction->new_tokens[token] : i - 1;
    compaction->new_tokens[fork] = new->count - 1;
}

void trail_compact(struct trail *trail,
                   void (*visit_tokens)(void *holder, token_visit *visit, void *context),
                   void *holder)
{
    if (trail->count <= MAX(trail->limit, MIN_LIMIT))
        return;
    uint32_t slots = 1U << g_bit_storage(trail->count / 4);
    g_autofree uint8_t *needs = g_new0(uint8_t, trail->count);
    g_autofree uint32_t *new_tokens = g_new(uint32_t, trail->count);
    g_autofree uint32_t *recent = g_new0(uint32_t, slots);
    struct compaction compaction = {trail, {0}, needs, new_tokens, 0, recent, slots - 1};
    trail_grow(&compaction.new);
    visit_tokens(holder, hold, &compaction);
    for (uint32_t token = trail->count - 1; token > 0; token--) {
        uint8_t *before = &needs[trail->steps[token].before];
        *before += needs[token] && *before < FORK;
    }
    needs[0] = FORK;
    new_tokens[0] = 0;
    for (uint32_t token = 1; token < trail->count; token++)
        if (needs[token] == FORK)
            copy_stretch(&compaction, token);
    visit_tokens(holder, renumber, &compaction);

    trail->count = compaction.new.count;
    trail->limit = (uint32_t)MIN(4 * (size_t)trail->count + compaction.tokens_held, INT32_MAX);
    memcpy(trail->steps, compaction.new.steps, trail->count * sizeof *trail->steps);
    g_free(compaction.new.steps);
}
