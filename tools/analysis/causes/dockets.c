#include "analysis/causes/dockets.h"

enum {
    CACHED_STEPS = 20000
};

static void hear(struct dockets *dockets, const struct docket *docket, const struct trail *trail)
{
    for (size_t i = 0; i < docket->count; i++) {
        __builtin_prefetch(&docket->charges[i + 16]);
        blame(dockets->causes, trail, &dockets->comparison, &docket->charges[i]);
    }
}

static void hear_next(struct chore *chore)
{
    struct dockets *dockets = (struct dockets *)chore;
    const struct docket *docket = &dockets->ring[dockets->heard % DOCKETS];
    hear(dockets, docket, &docket->trail);
    dockets->heard++;
}

void dockets_init(struct dockets *dockets, struct causes *causes, struct trail *trail)
{
    *dockets = (struct dockets){.chore.run = hear_next, .causes = causes, .trail = trail};
}

void dockets_destroy(struct dockets *dockets)
{
    for (size_t i = 0; i < DOCKETS; i++) {
        g_free(dockets->ring[i].charges);
        g_free(dockets->ring[i].trail.steps);
    }
    g_free(dockets->open.charges);
    g_free(dockets->comparison.excesses);
    g_free(dockets->comparison.met);
}

static void await_all_but(struct dockets *dockets, size_t count)
{
    for (; dockets->filed - dockets->awaited > count; dockets->awaited++)
        chore_finish(&dockets->chore);
}

void dockets_await(struct dockets *dockets)
{
    await_all_but(dockets, 0);
}

void dockets_settle(struct dockets *dockets)
{
    dockets_await(dockets);
    hear(dockets, &dockets->open, dockets->trail);
    dockets->open.count = 0;
}

/* Waits that add no steps would never bring a compaction about. */
void dockets_make_room(struct dockets *dockets)
{
    struct docket *open = &dockets->open;
    if (open->count > dockets->trail->limit)
        dockets_settle(dockets);
    else
        open->charges =
            g_renew(struct charge, open->charges, open->capacity = 2 * open->count + 64);
}

void dockets_compact_trail(struct dockets *dockets, struct replay *replay)
{
    /* Steps that this core's cache holds are worth moving only to a core with nothing to do. */
    if (dockets->trail->count < CACHED_STEPS && dockets->filed == dockets->heard &&
        !chores_find_idle_core()) {
        dockets_settle(dockets);
        trail_compact(dockets->trail, dockets->trail->steps, replay_visit_tokens, replay);
        return;
    }
    await_all_but(dockets, DOCKETS - 1);
    struct docket *docket = &dockets->ring[dockets->filed++ % DOCKETS];
    const struct docket spent = *docket;
    *docket = dockets->open;
    docket->trail = *dockets->trail;
    dockets->open = (struct docket){spent.charges, .capacity = spent.capacity};
    chore_start(&dockets->chore);
    trail_compact(dockets->trail, spent.trail.steps, replay_visit_tokens, replay);
}
