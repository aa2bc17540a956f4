/* Pairs sends with receives. Where it cannot be told which belong together, none are paired. */
#include "analysis/causes/engine.h"

enum {
    MIN_CHANNEL_LIMIT = 4096,
    /* How far a thread's message is sought among those that others posted at the same time. */
    MAX_CONCURRENT = 256,
};

/* It holds sends or receives, never both. */
struct channel {
    struct link link;
    struct operation *first, *last;
    bool is_closed; /* no more receives are matched */
    bool is_spoilt; /* nor are those that it held */
};

static uint32_t sender_of(struct key channel)
{
    return (uint32_t)(channel.low >> 32);
}

static uint32_t receiver_of(struct key channel)
{
    return (uint32_t)channel.low;
}

ALWAYS_INLINE bool make_key(const struct replay *replay, const struct player *player, bool is_send,
                            struct envelope envelope, struct key *key)
{
    const struct membership *membership =
        envelope.comm < player->context_count ? player->contexts[envelope.comm].membership : NULL;
    int peer = membership && membership->comm ? world_rank(membership, envelope.peer) : -1;
    if (unlikely(peer < 0 || envelope.tag < 0 || replay->index_of[peer] == NO_RANK))
        return false;
    uint32_t other = replay->index_of[peer];
    *key = (struct key){PAIR(membership->comm->index, envelope.tag),
                        is_send ? PAIR(player->index, other) : PAIR(other, player->index)};
    return true;
}

bool channel_key(const struct replay *replay, const struct player *player, bool is_send,
                 struct envelope envelope, struct key *key)
{
    return make_key(replay, player, is_send, envelope, key);
}

static bool free_if_idle(void *object, void *unused)
{
    (void)unused;
    struct channel *channel = object;
    bool is_idle = !channel->first && !channel->is_closed;
    if (is_idle)
        g_free(channel);
    return is_idle;
}

/* A program may use each tag once, so idle channels do not stay. */
ALWAYS_INLINE struct channel *find_channel(struct replay *replay, struct key key)
{
    if (unlikely(replay->channels.count >= replay->channel_limit)) {
        map_sweep(&replay->channels, free_if_idle, NULL);
        replay->channel_limit =
            2 * replay->channels.count + MIN_CHANNEL_LIMIT + 64 * (size_t)replay->player_count;
    }
    return map_obtain(&replay->channels, key, sizeof(struct channel));
}

static void count_match(struct replay *replay, const struct operation *receive)
{
    replay->players[sender_of(receive->channel)].counts[MATCH_SEND].matched++;
    replay->players[receiver_of(receive->channel)].counts[MATCH_RECEIVE].matched++;
}

void message_abandon(struct replay *replay, struct operation *operation)
{
    operation->is_abandoned = true;
    if (operation->state == OP_QUEUED)
        return;
    if (unlikely(operation->is_freed) && operation->state == OP_PAIRED) {
        replay->players[operation->own.posted.rank].counts[MATCH_RECEIVE].seen++;
        count_match(replay, operation);
    }
    pool_give(&replay->operations, operation);
}

/* Takes out the first operation, whose partner has come or is known not to. */
ALWAYS_INLINE void dequeue(struct replay *replay, struct channel *channel,
                           enum operation_state state)
{
    struct operation *operation = channel->first;
    channel->first = operation->next_queued;
    operation->state = state;
    if (operation->is_abandoned)
        message_abandon(replay, operation);
    else
        player_wake(replay, &replay->players[operation->own.posted.rank], operation);
}

ALWAYS_INLINE void enqueue(struct channel *channel, struct operation *operation)
{
    operation->next_queued = NULL;
    *(channel->first ? &channel->last->next_queued : &channel->first) = operation;
    channel->last = operation;
}

static void spoil(struct replay *replay, struct key key)
{
    struct channel *channel = find_channel(replay, key);
    channel->is_spoilt = channel->is_closed = true;
    while (channel->first)
        dequeue(replay, channel, OP_LOST);
}

static GBytes *doubt_new(uint32_t comm, int32_t peer, int32_t tag)
{
    return g_bytes_new(&(struct envelope){comm, peer, tag}, sizeof(struct envelope));
}

void channel_doubt(struct replay *replay, struct player *player, bool is_send,
                   struct envelope envelope)
{
    struct key key;
    if (is_send) {
        if (channel_key(replay, player, true, envelope, &key))
            spoil(replay, key);
        return;
    }
    if (!player->doubts)
        player->doubts =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_hash_table_add(player->doubts, doubt_new(envelope.comm, envelope.peer, envelope.tag));
}

NOINLINE static bool is_doubted(const struct player *player, struct envelope envelope)
{
    for (int wild = 0; wild < 4; wild++) {
        g_autoptr(GBytes) doubt = doubt_new(envelope.comm, wild & 1 ? PEER_ANY : envelope.peer,
                                            wild & 2 ? TAG_ANY : envelope.tag);
        if (g_hash_table_contains(player->doubts, doubt))
            return true;
    }
    return false;
}

/* NULL if nothing that the player posts with that envelope can be matched. */
ALWAYS_INLINE struct channel *open_channel(struct replay *replay, struct player *player,
                                           enum operation_kind kind, struct envelope envelope)
{
    struct key key;
    if (player->is_dark || !make_key(replay, player, kind == OP_SEND, envelope, &key))
        return NULL;
    struct channel *channel = find_channel(replay, key);
    if (unlikely(player->doubts) && kind == OP_RECEIVE && is_doubted(player, envelope)) {
        /* The receives that are queued came before the doubt, and keep their places. */
        channel->is_closed = true;
        if (channel->first && channel->first->kind == OP_SEND)
            spoil(replay, key);
    }
    return unlikely(channel->is_spoilt || (channel->is_closed && kind == OP_RECEIVE)) ? NULL
                                                                                      : channel;
}

ALWAYS_INLINE bool has_partner(const struct channel *channel, enum operation_kind kind)
{
    return channel->first && channel->first->kind != kind;
}

ALWAYS_INLINE bool may_get_partner(const struct replay *replay, const struct channel *channel,
                                   enum operation_kind kind)
{
    struct key key = channel->link.key;
    return !channel->is_closed &&
           !replay->players[kind == OP_SEND ? receiver_of(key) : sender_of(key)].is_dark;
}

/* Uses up to `count` of the first operation's places, with no pairing. Returns how many. */
static int64_t pass_over(struct replay *replay, struct channel *channel, int64_t count)
{
    struct operation *first = channel->first;
    int64_t places = first->state == OP_GHOST ? MIN(first->own.bytes, count) : 1;
    if (first->state != OP_GHOST || (first->own.bytes -= places) == 0)
        dequeue(replay, channel, OP_LOST);
    return places;
}

void channel_post(struct replay *replay, struct player *player, struct operation *operation,
                  struct envelope envelope)
{
    struct channel *channel = open_channel(replay, player, operation->kind, envelope);
    if (unlikely(!channel))
        return;
    operation->channel = channel->link.key;
    struct operation *partner = channel->first;
    if (!has_partner(channel, operation->kind)) {
        if (likely(may_get_partner(replay, channel, operation->kind))) {
            operation->state = OP_QUEUED;
            enqueue(channel, operation);
        }
    } else if (unlikely(partner->is_uncertain || operation->is_uncertain)) {
        pass_over(replay, channel, 1);
    } else {
        operation->state = OP_PAIRED;
        operation->other = partner->own;
        partner->other = operation->own;
        dequeue(replay, channel, OP_PAIRED);
    }
}

void channel_skip(struct replay *replay, struct player *player, enum operation_kind kind,
                  struct envelope envelope, int64_t count)
{
    struct channel *channel = open_channel(replay, player, kind, envelope);
    while (channel && count > 0 && has_partner(channel, kind))
        count -= pass_over(replay, channel, count);
    if (!channel || count <= 0 || !may_get_partner(replay, channel, kind))
        return;
    struct operation *ghost = pool_take(&replay->operations, sizeof *ghost);
    *ghost = (struct operation){
        .kind = kind, .state = OP_GHOST, .is_abandoned = true, .is_uncertain = true};
    ghost->own.bytes = count;
    enqueue(channel, ghost);
}

ALWAYS_INLINE bool sizes_agree(int64_t received, const struct end *send)
{
    return received == send->bytes || send->bytes == UNKNOWN_BYTES;
}

ALWAYS_INLINE bool fits(const struct task *task, int64_t bytes, const struct operation *receive)
{
    return receive->state == OP_PAIRED && sizes_agree(bytes, &receive->other) &&
           receive->other.posted.ns <= task->interval.end_ns;
}

/* What another thread of the player awaits, if that is a receive from the same channel. */
static struct operation *rival_at(const struct player *player, size_t position,
                                  const struct operation *own)
{
    struct operation *other = ((struct task *)player->agenda.items[position].object)->awaited;
    return other && other->kind == OP_RECEIVE && key_equal(other->channel, own->channel) ? other
                                                                                         : NULL;
}

/* Without clocks to tell by, such receives are not trusted. */
static void mark_rivals(const struct player *player, struct operation *own)
{
    for (size_t i = 1; i < MIN(player->agenda.count, MAX_CONCURRENT); i++) {
        struct operation *other = rival_at(player, i, own);
        if (other)
            other->is_uncertain = own->is_uncertain = true;
    }
}

/* Threads that post at the same time do so in an order that the trace does not show. So a receive
 * whose send does not fit it trades places with another thread's, or trades its send. */
static void trade_places(struct replay *replay, struct player *player, struct task *task)
{
    struct operation *own = task->awaited;
    for (size_t i = 1; i < MIN(player->agenda.count, MAX_CONCURRENT); i++) {
        struct operation *other = rival_at(player, i, own);
        if (!other || !fits(task, own->own.bytes, other))
            continue;
        const struct operation kept = *own;
        own->own.bytes = other->own.bytes;
        own->next_awaited = other->next_awaited;
        other->own.bytes = kept.own.bytes;
        other->next_awaited = kept.next_awaited;
        task->awaited = other;
        ((struct task *)player->agenda.items[i].object)->awaited = own;
        return;
    }
    if (own->state != OP_PAIRED)
        return;
    struct operation *send = find_channel(replay, own->channel)->first;
    for (int i = 0; send && send->kind == OP_SEND && i < MAX_CONCURRENT; i++) {
        if (!send->is_uncertain && send->own.bytes == own->own.bytes &&
            send->own.posted.ns <= own->other.posted_end_ns &&
            send->own.posted.thread != own->other.posted.thread) {
            struct end wrong = own->other;
            own->other = send->own;
            send->own = wrong;
            return;
        }
        send = send->next_queued;
    }
}

static bool has_threads(const struct replay *replay, struct key channel)
{
    return replay->players[sender_of(channel)].has_threads ||
           replay->players[receiver_of(channel)].has_threads;
}

/* The send that a probe found, if it has been posted. */
static const struct end *probed_send(struct replay *replay, const struct operation *probe)
{
    if (probe->probed)
        return probe->probed->state == OP_PAIRED ? &probe->probed->other : NULL;
    const struct channel *channel = find_channel(replay, probe->channel);
    return has_partner(channel, OP_RECEIVE) && !channel->first->is_uncertain ? &channel->first->own
                                                                             : NULL;
}

enum readiness message_readiness(struct replay *replay, struct player *player, struct task *task)
{
    const struct operation *operation = task->awaited;
    if (operation->kind == OP_SEND)
        return operation->state == OP_QUEUED && replay->scope == REPLAY_ALL ? READY_IN_TURN : READY;
    if (unlikely(operation->kind == OP_PROBE))
        return probed_send(replay, operation) ? READY : READY_IN_TURN;
    if (unlikely(player->has_threads) && !replay_has_clocks(replay))
        mark_rivals(player, task->awaited);
    if (operation->state == OP_LOST || likely(fits(task, operation->own.bytes, operation)))
        return READY;
    if (has_threads(replay, operation->channel) && replay_has_clocks(replay)) {
        trade_places(replay, player, task);
        operation = task->awaited;
        if (operation->state == OP_PAIRED && !fits(task, operation->own.bytes, operation))
            return READY_IN_TURN;
    }
    return operation->state == OP_QUEUED ? NOT_READY : READY;
}

ALWAYS_INLINE void finish_receive(struct replay *replay, struct task *task,
                                  const struct operation *receive)
{
    struct interval *call = &task->interval;
    const struct end *send = &receive->other;
    if (unlikely(receive->state != OP_PAIRED || !sizes_agree(receive->own.bytes, send) ||
                 send->posted.ns - call->end_ns > replay->slack_ns)) {
        /* Calls were made that the trace does not hold, so the later pairs would be wrong too. */
        if (!has_threads(replay, receive->channel))
            spoil(replay, receive->channel);
        return;
    }
    count_match(replay, receive);
    if (replay_has_clocks(replay))
        call->end_ns = MAX(call->end_ns, send->posted.ns);
    task_waited(task, WAIT_LATE_SENDER, &send->posted);
    if (replay->observer.message)
        replay->observer.message(replay->observer.context,
                                 &(struct message){send->posted, send->posted_end_ns, call->start,
                                                   call->end_ns, receive->own.bytes});
}

void message_finish(struct replay *replay, struct task *task, struct operation *operation)
{
    if (operation->kind == OP_SEND) {
        if (operation->state == OP_PAIRED)
            task_waited(task, WAIT_LATE_RECEIVER, &operation->other.posted);
    } else if (unlikely(operation->kind == OP_PROBE)) {
        const struct end *send = probed_send(replay, operation);
        if (send)
            task_waited(task, WAIT_LATE_SENDER, &send->posted);
    } else if (operation->state != OP_LOST && !operation->is_uncertain) {
        finish_receive(replay, task, operation);
    }
    message_abandon(replay, operation);
}
