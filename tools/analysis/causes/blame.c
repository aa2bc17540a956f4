#include "analysis/causes/blame.h"

enum {
    /* A shorter wait is put down to what the late one did last. */
    COMPARED_NS = 2000,
    FREE_STEPS = 32,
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

ALWAYS_INLINE void add_wait(struct causes *causes, const struct interval *interval, uint32_t cause,
                            uint32_t cause_rank, int64_t ns)
{
    const struct wait *wait = &interval->wait;
    const struct rank_sums *waiter = &causes->ranks[interval->start.rank];
    struct wait_sum *sum = wait_sum_add(
        &causes->waits,
        &(struct wait_sum){
            .kind = wait->kind,
            .place = waiter->places[interval->start.path].activity,
            .late_place = causes->ranks[wait->until.rank].places[wait->until.path].activity,
            .cause = activity_at(&causes->activities, cause),
            .cause_rank = cause_rank,
            .count = 1,
            .ns = (uint64_t)ns,
            .longest_ns = (uint64_t)ns,
        });
    rank_set_add(&sum->waiters, (uint32_t)waiter->rank->process.rank);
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
static size_t compare(const struct causes *causes, const struct trail *trail,
                      struct comparison *comparison, struct moment late, struct moment early)
{
    size_t count = 0;
    uint64_t allowed = FREE_STEPS + MIN(comparison->allowance, MAX_STEPS);
    uint64_t taken = 0;
    for (; late.token != early.token && taken < allowed; taken++) {
        bool is_late = !early.token || (late.token && late.ns >= early.ns);
        struct moment *at = is_late ? &late : &early;
        const struct step *step = &trail->steps[at->token];
        struct deed deed = deed_at(causes, step->deed);
        struct excess *excess = touch(comparison, &count, deed.activity);
        excess->ns += is_late ? step->ns : -step->ns;
        if (is_late)
            vote(excess, deed.rank, step->ns);
        at->ns -= step->ns;
        at->token = step->before;
    }
    comparison->allowance -= MIN(comparison->allowance, taken);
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
                                      struct comparison *comparison,
                                      const struct interval *interval, struct deed main,
                                      int64_t *ns)
{
    make_room(comparison, causes->activities.all->len);
    size_t count = compare(causes, trail, comparison, interval->wait.until, interval->wait.from);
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
        add_wait(causes, interval, activity, all[activity].rank, share_ns);
        *ns -= share_ns;
    }
    return main;
}

void blame(struct causes *causes, const struct trail *trail, struct comparison *comparison,
           const struct interval *interval, int64_t ns)
{
    const struct moment *late = &interval->wait.until;
    struct deed main = late->token ? deed_at(causes, trail->steps[late->token].deed)
                                   : (struct deed){ACTIVITY_HIDDEN, late->rank};
    if (ns >= COMPARED_NS)
        main = share_out(causes, trail, comparison, interval, main, &ns);
    add_wait(causes, interval, main.activity, main.rank, ns);
}
