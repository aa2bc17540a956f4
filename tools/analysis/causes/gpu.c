/* GPU work in the replay: what lets it start, which NCCL collective a kernel carries out, and what
 * a host waits for. */
#include "analysis/causes/engine.h"

enum {
    /* Work that starts later than this after its launch and its stream's last work was held back,
     * presumably by an event on another stream, which the trace does not show. */
    START_LATENCY_NS = 20000,
};

/* A collective that the host has called for, and whose kernel it has yet to launch. */
struct issue {
    struct seat *seat;
    uint64_t number;
    uint32_t path;
    int64_t bytes;
};

struct host_thread {
    struct link link;
    unsigned open_groups;
    GArray *issues;
};

struct gpu_stream {
    struct link link;
    struct moment idle; /* the end of its last work */
    bool has_started;
    int64_t busy_until_ns;
};

struct gpu_state {
    struct map streams, threads;
    struct moment idle; /* the end of the last work on any stream */
    int64_t idle_launch_ns;
    size_t next_skipped;
};

static struct gpu_state *state_of(struct player *player)
{
    if (unlikely(!player->gpu)) {
        player->gpu = g_new0(struct gpu_state, 1);
        player->gpu->idle.ns = INT64_MIN;
    }
    return player->gpu;
}

static bool is_collective(const struct player *player, uint32_t path)
{
    enum role_kind role = player->roles[path].kind;
    return role == ROLE_ALL_TO_ALL || role == ROLE_LOOSE;
}

bool gpu_join_teams(struct replay *replay, struct player *player)
{
    struct stream stream;
    stream_open(&stream, replay->trace, player->rank, TABLE_NCCL, BY_START);
    uint64_t communicators = 0;
    for (const struct nccl_row *row; (row = (const void *)stream_next(&stream));) {
        communicators += player->roles[row->event.path].kind == ROLE_NCCL_INIT;
        if (is_collective(player, row->event.path))
            team_join(replay, player, NCCL_TEAM(row->comm), 0);
    }
    /* An NCCL that gives no hash leaves several communicators indistinguishable. */
    struct seat *unnamed = map_find(&player->seats, NCCL_TEAM(0));
    if (unnamed && communicators > 1)
        unnamed->is_lost = true;
    return !stream.has_failed;
}

static struct host_thread *thread_of(struct player *player, uint32_t number)
{
    struct host_thread *thread =
        map_obtain(&state_of(player)->threads, (struct key){0, number}, sizeof *thread);
    if (!thread->issues)
        thread->issues = g_array_new(false, false, sizeof(struct issue));
    return thread;
}

/* What has no kernel by now gets none: it was captured in a graph, or its kernel was left out. */
static void forget_issues(struct host_thread *thread)
{
    if (!thread->open_groups)
        g_array_set_size(thread->issues, 0);
}

void gpu_take_range(struct player *player, const struct event *range)
{
    struct host_thread *thread = thread_of(player, range->thread);
    if (player->roles[range->path].kind == ROLE_GROUP_START) {
        forget_issues(thread);
        thread->open_groups++;
    } else {
        thread->open_groups -= thread->open_groups > 0;
    }
}

/* The operation holds its issue until the kernel starts. */
static struct operation *carry(struct replay *replay, const struct task *task,
                               const struct issue *issue)
{
    struct operation *operation = operation_new(replay, OP_COLLECTIVE, task);
    operation->channel = (struct key){issue->seat->link.key.low, issue->number};
    operation->own.posted.path = issue->path;
    operation->own.bytes = issue->bytes;
    operation->is_root = false;
    return operation;
}

static void enter(struct replay *replay, struct player *player, struct operation *operation,
                  struct moment start)
{
    struct seat *seat = map_find(&player->seats, NCCL_TEAM(operation->channel.high));
    const struct role *role = &player->roles[operation->own.posted.path];
    operation->own.posted = start;
    collective_enter(replay, seat->team, operation->channel.low, role, operation);
    seat->next_number = operation->channel.low + 1;
}

/* The collectives that were not recorded have had their turns. */
static void pass_holes(struct player *player, int64_t own_ns)
{
    for (size_t *next = &player->gpu->next_skipped;
         *next < player->skipped->len && skipped_at(player, *next)->until_ns <= own_ns; ++*next) {
        const struct skipped_row *row = skipped_at(player, *next);
        struct seat *seat = map_find(&player->seats, NCCL_TEAM(row->nccl_comm));
        if (seat && row->path && row->path < player->rank->nodes->len &&
            is_collective(player, row->path))
            seat->issued += (uint64_t)row->count;
    }
}

void gpu_take_nccl(struct replay *replay, struct player *player, const struct nccl_row *row)
{
    struct host_thread *thread = thread_of(player, row->event.thread);
    forget_issues(thread);
    struct seat *seat = map_find(&player->seats, NCCL_TEAM(row->comm));
    if (!seat || !is_collective(player, row->event.path))
        return;
    player->counts[MATCH_NCCL].seen++;
    pass_holes(player, row->event.start_ns);
    seat->is_lost |= row->event.start_ns >= player->uncounted_ns;
    if (seat->is_lost)
        return;
    struct issue issue = {seat, seat->issued++, row->event.path, row->bytes};
    /* Its kernel and its group may be gone. */
    if (row->event.start_ns < player->rank->detail_from_ns)
        return;
    if (seat->team->size > 1 && player->rank->has_events[TABLE_KERNELS]) {
        g_array_append_val(thread->issues, issue);
        return;
    }
    /* With no kernel it is matched, but it makes nobody wait. */
    struct operation *operation = carry(replay, &(struct task){0}, &issue);
    enter(replay, player, operation, (struct moment){.ns = INT64_MIN});
    collective_finish(replay, NULL, operation);
}

/* A kernel is launched inside its collective's call, or where a group ends: there, one for each
 * communicator in turn. */
static void take_issues(struct replay *replay, struct player *player, struct task *task)
{
    struct moment kernel = task->interval.start;
    GArray *issues = thread_of(player, kernel.thread)->issues;
    struct issue *all = (struct issue *)issues->data;
    const struct node *launcher = ((struct node *)player->rank->nodes->pdata[kernel.path])->parent;
    if (!issues->len || !launcher ||
        (launcher != player->rank->nodes->pdata[all->path] &&
         replay->roles[launcher->entry->index].kind != ROLE_GROUP_END))
        return;
    const struct seat *seat = all->seat;
    unsigned kept = 0;
    for (size_t i = 0; i < issues->len; i++)
        if (all[i].seat == seat)
            task_await(task, carry(replay, task, &all[i]));
        else
            all[kept++] = all[i];
    g_array_set_size(issues, kept);
}

void gpu_launch(struct replay *replay, struct player *player, enum table_id table,
                const struct event *row)
{
    if (row->flags & FLAG_UNTIMED)
        return;
    struct moment launch = player_reach(
        player, player_time_ns(player, held_in_limit(launch_ns(row, queued_ns(table, row)))), row);
    struct moment start = launch;
    start.ns = MAX(start.ns, player_time_ns(player, row->start_ns));
    struct task *task = task_new(replay, INTERVAL_GPU, start, player_end_ns(player, row));
    task->is_queued = true;
    task->launch_ns = launch.ns;
    const struct kernel_row *kernel = (const struct kernel_row *)row;
    const struct copy_row *copy = (const struct copy_row *)row;
    struct key key = table == TABLE_KERNELS ? (struct key){kernel->device, kernel->stream}
                                            : (struct key){copy->device, copy->stream};
    task->gpu_stream = map_obtain(&state_of(player)->streams, key, sizeof(struct gpu_stream));
    if (!(row->flags & FLAG_UNTIED)) {
        if (replay->observer.launches)
            launch.token = replay->observer.launches(replay->observer.context, &launch);
        if (player->roles[row->path].is_nccl_kernel)
            take_issues(replay, player, task);
    }
    task->interval.after = launch;
    heap_add(&player->agenda, &task->position, start.ns);
}

int64_t gpu_start(struct replay *replay, struct player *player, struct task *task)
{
    struct interval *work = &task->interval;
    struct gpu_stream *stream = task->gpu_stream;
    /* A kernel may begin during the tail of the one before it, and then wait for that. */
    if (work->start.ns < stream->busy_until_ns && stream->busy_until_ns < work->end_ns &&
        stream->has_started)
        return work->start.ns = stream->busy_until_ns;
    stream->has_started = true;
    stream->busy_until_ns = work->end_ns;
    const struct moment *before = &stream->idle;
    if (before->path && before->ns > work->after.ns)
        work->after = *before;
    if (work->start.ns - work->after.ns > START_LATENCY_NS && player->gpu->idle.ns > work->after.ns)
        work->after = player->gpu->idle;
    work->start.ns = player->now_ns = MAX(player->now_ns, work->start.ns);
    task->is_queued = false;
    task_begin(replay, task);
    for (struct operation *each = task->awaited; each; each = each->next_awaited)
        enter(replay, player, each, work->start);
    /* Ahead of whatever starts or ends at the same time, which may have waited for it. */
    return work->end_ns - 1;
}

void gpu_end(struct player *player, const struct task *task, uint32_t token)
{
    struct moment end = task->interval.start;
    end.ns = task->interval.end_ns;
    end.token = token;
    player->gpu->idle = task->gpu_stream->idle = end;
    player->gpu->idle_launch_ns = task->launch_ns;
}

void gpu_explain(const struct player *player, struct task *task)
{
    const struct gpu_state *gpu = player->gpu;
    enum role_kind role = player->roles[task->interval.start.path].kind;
    if (gpu && (role == ROLE_SYNCHRONIZE ||
                (role == ROLE_COPY && gpu->idle_launch_ns >= task->interval.start.ns)))
        task_waited(task, WAIT_GPU, &gpu->idle);
}

void gpu_visit(struct gpu_state *gpu, struct token_visitor *visitor)
{
    visit_moment(visitor, &gpu->idle);
    g_autoptr(GPtrArray) streams = map_list(&gpu->streams);
    for (size_t i = 0; i < streams->len; i++)
        visit_moment(visitor, &((struct gpu_stream *)streams->pdata[i])->idle);
}

static void free_thread(void *thread)
{
    g_array_unref(((struct host_thread *)thread)->issues);
    g_free(thread);
}

void gpu_free(struct gpu_state *gpu)
{
    map_destroy(&gpu->streams, g_free);
    map_destroy(&gpu->threads, free_thread);
    g_free(gpu);
}
