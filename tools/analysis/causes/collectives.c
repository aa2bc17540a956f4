/* Joins each member's n-th collective on a communicator. */
#include "analysis/causes/engine.h"

enum {
    MIN_INSTANCE_LIMIT = 4096
};

struct instance {
    struct link link; /* by team and number */
    struct team *team;
    const struct entry *name;
    uint32_t entered, left;
    bool has_root;
    struct moment last, root;
    GArray *attendances; /* these two stay with the object when it is reused */
    GArray *sleepers;
};

struct seat *team_join(struct replay *replay, struct player *player, struct key key, uint32_t size)
{
    struct seat *seat = map_obtain(&player->seats, key, sizeof *seat);
    if (seat->team)
        return seat;
    struct team *team = seat->team = map_obtain(&replay->teams, key, sizeof *team);
    team->traced++;
    team->size = MAX(size, team->traced);
    replay->seat_count++;
    return seat;
}

static void retire(struct replay *replay, struct instance *instance)
{
    GArray *attendances = instance->attendances;
    if (replay->observer.collective && attendances && attendances->len &&
        !instance->team->is_spoilt)
        replay->observer.collective(replay->observer.context, (const void *)attendances->data,
                                    attendances->len);
    if (attendances)
        g_array_set_size(attendances, 0);
    if (instance->sleepers)
        g_array_set_size(instance->sleepers, 0);
    pool_give(&replay->instances_pool, instance);
}

static bool retire_if_passed(void *object, void *replay)
{
    struct instance *instance = object;
    bool is_passed =
        instance->left == instance->entered && instance->link.key.low < instance->team->oldest;
    if (is_passed)
        retire(replay, instance);
    return is_passed;
}

/* Retires those that some member has skipped, or will never come to. */
static void sweep_instances(struct replay *replay)
{
    g_autoptr(GPtrArray) teams = map_list(&replay->teams);
    for (size_t i = 0; i < teams->len; i++)
        ((struct team *)teams->pdata[i])->oldest = UINT64_MAX;
    for (size_t i = 0; i < replay->player_count; i++) {
        const struct player *player = &replay->players[i];
        g_autoptr(GPtrArray) seats = map_list(&player->seats);
        for (size_t k = 0; k < seats->len; k++) {
            const struct seat *seat = seats->pdata[k];
            if (!seat->is_lost && !player->is_dark)
                seat->team->oldest = MIN(seat->team->oldest, seat->next_number);
        }
    }
    map_sweep(&replay->instances, retire_if_passed, replay);
    replay->instance_limit = 2 * replay->instances.count + MIN_INSTANCE_LIMIT + replay->seat_count;
}

static struct instance *find_instance(struct replay *replay, struct team *team, uint64_t number)
{
    struct key key = {(uintptr_t)team, number};
    struct instance *instance = map_find(&replay->instances, key);
    if (instance)
        return instance;
    if (unlikely(replay->instances.count >= replay->instance_limit))
        sweep_instances(replay);
    instance = pool_take(&replay->instances_pool, sizeof *instance);
    instance->team = team;
    instance->name = NULL;
    instance->entered = instance->left = 0;
    instance->has_root = false;
    instance->last.ns = INT64_MIN;
    map_add(&replay->instances, &instance->link, key);
    return instance;
}

static enum role_kind collective_flow(const struct team *team, const struct role *role,
                                      int64_t bytes)
{
    bool is_known = role->kind == ROLE_BARRIER ||
                    (role->kind >= ROLE_ALL_TO_ALL && role->kind <= ROLE_TO_ROOT && bytes > 0);
    return !is_known || team->is_inter  ? ROLE_LOOSE
           : role->kind == ROLE_BARRIER ? ROLE_ALL_TO_ALL
                                        : role->kind;
}

static void wake_sleepers(struct replay *replay, struct instance *instance)
{
    for (size_t i = 0; i < instance->sleepers->len; i++)
        player_wake(replay, &replay->players[g_array_index(instance->sleepers, uint32_t, i)],
                    instance);
    g_array_set_size(instance->sleepers, 0);
}

void collective_enter(struct replay *replay, struct team *team, uint64_t number,
                      const struct role *role, struct operation *operation)
{
    struct instance *instance = operation->instance = find_instance(replay, team, number);
    operation->flow = collective_flow(team, role, operation->own.bytes);
    if (role->collective) {
        team->is_spoilt |= instance->name && instance->name != role->collective;
        instance->name = role->collective;
    }
    if (operation->own.posted.ns > instance->last.ns)
        instance->last = operation->own.posted;
    if (operation->is_root) {
        instance->has_root = true;
        instance->root = operation->own.posted;
    }
    team->complete += ++instance->entered == team->size && !team->is_spoilt;
    if (unlikely(instance->sleepers) && instance->entered == team->traced)
        wake_sleepers(replay, instance);
}

enum readiness collective_readiness(const struct replay *replay, const struct operation *operation)
{
    const struct instance *instance = operation->instance;
    if (instance->entered >= instance->team->traced || instance->team->is_spoilt)
        return READY;
    return operation->flow == ROLE_ALL_TO_ALL ? NOT_READY
           : replay->scope == REPLAY_ALL      ? READY_IN_TURN
                                              : READY;
}

void collective_sleep(struct player *player, struct instance *instance)
{
    if (!instance->sleepers)
        instance->sleepers = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(instance->sleepers, player->index);
    player->sleeps_on = instance;
}

/* A member waits for the last that entered before it left. In a broadcast, that may be one who only
 * passes the data on; the root is to blame if it accounts for most of the wait. */
static const struct moment *find_cause(const struct task *task, const struct operation *operation)
{
    const struct instance *instance = operation->instance;
    const struct interval *call = &task->interval;
    if (operation->flow != ROLE_FROM_ROOT || operation->is_root || !instance->has_root)
        return &instance->last;
    int64_t for_root_ns = instance->root.ns - task_waits_from_ns(task);
    return instance->last.ns > call->end_ns || for_root_ns >= instance->last.ns - instance->root.ns
               ? &instance->root
               : &instance->last;
}

static void note_attendance(const struct task *task, const struct operation *operation)
{
    struct instance *instance = operation->instance;
    if (!instance->attendances)
        instance->attendances = g_array_new(false, false, sizeof(struct attendance));
    struct attendance attendance = {
        .rank = operation->own.posted.rank,
        .gives = operation->flow != ROLE_FROM_ROOT || operation->is_root,
        .takes = operation->flow != ROLE_TO_ROOT || operation->is_root,
        .entered_ns = operation->own.posted.ns,
        .left_ns = task->interval.end_ns,
    };
    g_array_append_val(instance->attendances, attendance);
}

void collective_finish(struct replay *replay, struct task *task, struct operation *operation)
{
    struct instance *instance = operation->instance;
    if (task && !instance->team->is_spoilt) {
        const struct moment *cause = find_cause(task, operation);
        int64_t early_ns = cause->ns - task->interval.end_ns;
        if (unlikely(early_ns > 0) && operation->flow == ROLE_ALL_TO_ALL &&
            replay_has_clocks(replay) && early_ns <= replay->slack_ns)
            task->interval.end_ns = cause->ns;
        task_waited(task, WAIT_COLLECTIVE, cause);
        if (replay->observer.collective && operation->flow != ROLE_LOOSE)
            note_attendance(task, operation);
    }
    if (++instance->left == instance->team->traced && instance->left == instance->entered)
        retire(replay, map_take(&replay->instances, instance->link.key));
    pool_give(&replay->operations, operation);
}

static bool retire_always(void *instance, void *replay)
{
    retire(replay, instance);
    return true;
}

void collectives_close(struct replay *replay)
{
    map_sweep(&replay->instances, retire_always, replay);
    for (size_t i = 0; i < replay->player_count; i++) {
        struct player *player = &replay->players[i];
        g_autoptr(GPtrArray) seats = map_list(&player->seats);
        for (size_t k = 0; k < seats->len; k++) {
            const struct seat *seat = seats->pdata[k];
            if (seat->link.key.high < MATCH_KINDS)
                player->counts[seat->link.key.high].matched += seat->team->complete;
        }
    }
}

static void visit_instance(void *object, void *visitor)
{
    struct instance *instance = object;
    visit_moment(visitor, &instance->last);
    visit_moment(visitor, &instance->root);
}

void collectives_visit(struct replay *replay, struct token_visitor *visitor)
{
    pool_visit(&replay->instances_pool, sizeof(struct instance), visit_instance, visitor);
}

static void free_lists(void *object, void *unused)
{
    (void)unused;
    struct instance *instance = object;
    g_clear_pointer(&instance->attendances, g_array_unref);
    g_clear_pointer(&instance->sleepers, g_array_unref);
}

void collectives_free(struct replay *replay)
{
    pool_visit(&replay->instances_pool, sizeof(struct instance), free_lists, NULL);
    map_destroy(&replay->instances, NULL);
    map_destroy(&replay->teams, g_free);
    pool_destroy(&replay->instances_pool);
}
