#include "analysis/causes/blame.h"

enum {
    /* A shorter wait is put down to what the late one did last. */
    COMPARED_NS = 2000,
    /* A comparison may take some steps, and more as long as all stay in proportion to the trail. */
    FREE_STEPS = 32,
    ALLOWANCE_STEPS = 1 << 20,
    ALLOWANCE_PER_STEP = 2,
    MAX_STEPS = 1 << 16,
    /* An excess smaller than this part of the largest is taken for noise. */
    NOISE_DIVISOR = 16,
};

struct excess {
    int64_t ns;
    /* Which rank of the late chain spent most on it, by a weighted vote. */
    int64_t votes_ns;
    uint32_t rank;
    bool is_touched;
};

ALWAYS_INLINE void add_wait(struct causes *causes, const struct trail *trail,
                            const struct wait *wait, struct deed cause, int64_t ns)
{
    const struct activities *activities = &causes->activities;
    struct deed waiter = trail_deed(trail, wait->from.deed);
    struct wait_sum *sum = wait_sum_add(
        &causes->waits,
        &(struct wait_sum){
            .kind = wait->kind,
            .place = activity_at(activities, waiter.activity),
            .late_place = activity_at(activities, trail_deed(trail, wait->until.deed).activity),
            .cause = activity_at(activities, cause.activity),
            .cause_rank = cause.rank,
            .count = 1,
            .ns = (uint64_t)ns,
            .longest_ns = (uint64_t)ns,
        });
    rank_set_add(&sum->waiters, causes->ranks[waiter.rank].world_rank);
}

static struct excess *touch(struct comparison *comparison, size_t *count, uint32_t activity)
{
    struct excess *excess = &comparison->by_activity[activity];
    if (!excess->is_touched) {
        *excess = (struct excess){.is_touched = true};
        comparison->touched[(*count)++] = activity;
    }
    return excess;
}

static void vote(struct excess *excess, uint32_t rank, int64_t ns)
{
    excess->votes_ns += excess->rank == rank ? ns : -ns;
    if (excess->votes_ns < 0) {
        excess->votes_ns = -excess->votes_ns;
        excess->rank = rank;
    }
}

/* Walks both chains back, level in time, until they meet. Returns how many activities it met. */
static size_t compare(const struct trail *trail, struct comparison *comparison, struct moment late,
                      struct moment early)
{
    size_t count = 0;
    uint64_t allowance =
        ALLOWANCE_STEPS + ALLOWANCE_PER_STEP * (trail->dropped + trail->count) - comparison->taken;
    uint64_t allowed = FREE_STEPS + MIN(allowance, MAX_STEPS);
    uint64_t taken = 0;
    for (; late.token != early.token && taken < allowed; taken++) {
        bool is_late = !early.token || (late.token && late.ns >= early.ns);
        struct moment *at = is_late ? &late : &early;
        const struct step *step = &trail->steps[at->token];
        struct deed deed = trail_deed(trail, step->deed);
        struct excess *excess = touch(comparison, &count, deed.activity);
        excess->ns += is_late ? step->ns : -step->ns;
        if (is_late)
            vote(excess, deed.rank, step->ns);
        at->ns -= step->ns;
        at->token = step->before;
    }
    comparison->taken += MIN(allowance, taken);
    return count;
}

static void make_room(struct comparison *comparison, size_t activities)
{
    if (activities <= comparison->capacity)
        return;
    comparison->capacity = 2 * activities;
    g_free(comparison->by_activity);
    comparison->by_activity = g_new0(struct excess, comparison->capacity);
    comparison->touched = g_renew(uint32_t, comparison->touched, comparison->capacity);
}

/* Returns the main cause, and takes the others' shares off `ns`. */
NOINLINE static struct deed share_out(struct causes *causes, const struct trail *trail,
                                      struct comparison *comparison, const struct wait *wait,
                                      struct deed main, int64_t *ns)
{
    make_room(comparison, causes->activities.all->len);
    size_t count = compare(trail, comparison, wait->until, wait->from);
    struct excess *all = comparison->by_activity;
    int64_t largest_ns = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t activity = comparison->touched[i];
        all[activity].is_touched = false;
        if (all[activity].ns > largest_ns) {
            main = (struct deed){activity, all[activity].rank};
            largest_ns = all[activity].ns;
        }
    }
    double total_ns = 0;
    for (size_t i = 0; i < count; i++) {
        struct excess *excess = &all[comparison->touched[i]];
        excess->ns = excess->ns > largest_ns / NOISE_DIVISOR ? excess->ns : 0;
        total_ns += (double)excess->ns;
    }
    const double whole_ns = (double)*ns;
    for (size_t i = 0; i < count; i++) {
        uint32_t activity = comparison->touched[i];
        if (activity == main.activity || all[activity].ns == 0)
            continue;
        int64_t share_ns = (int64_t)(whole_ns * ((double)all[activity].ns / total_ns));
        add_wait(causes, trail, wait, (struct deed){activity, all[activity].rank}, share_ns);
        *ns -= share_ns;
    }
    return main;
}

void blame(struct causes *causes, const struct trail *trail, struct comparison *comparison,
           const struct wait *wait, int64_t ns)
{
    const struct moment *late = &wait->until;
    struct deed main = late->token
                           ? trail_deed(trail, trail->steps[late->token].deed)
                           : (struct deed){ACTIVITY_HIDDEN, trail_deed(trail, late->deed).rank};
    if (ns >= COMPARED_NS)
        main = share_out(causes, trail, comparison, wait, main, &ns);
    add_wait(causes, trail, wait, main, ns);
}
