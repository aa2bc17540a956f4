/* The rarer cases of matching: holes, doubts, probes, and threads that share a channel. */
#include "analysis/causes/channels.h"

enum {
    MIN_CHANNEL_LIMIT = 4096,
    /* How far a thread's message is sought among those that others posted at the same time. */
    MAX_CONCURRENT = 256,
};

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
struct channel *channel_add(struct replay *replay, struct key key)
{
    if (replay->channels.count >= replay->channel_limit) {
        map_sweep(&replay->channels, free_if_idle, NULL);
        replay->channel_limit =
            2 * replay->channels.count + MIN_CHANNEL_LIMIT + 64 * (size_t)replay->player_count;
    }
    return map_obtain(&replay->channels, key, sizeof(struct channel));
}

void channel_spoil(struct replay *replay, struct key key)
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
            channel_spoil(replay, key);
        return;
    }
    if (!player->doubts)
        player->doubts =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_hash_table_add(player->doubts, doubt_new(envelope.comm, envelope.peer, envelope.tag));
}

static bool is_doubted(const struct player *player, struct envelope envelope)
{
    for (int wild = 0; wild < 4; wild++) {
        g_autoptr(GBytes) doubt = doubt_new(envelope.comm, wild & 1 ? PEER_ANY : envelope.peer,
                                            wild & 2 ? TAG_ANY : envelope.tag);
        if (g_hash_table_contains(player->doubts, doubt))
            return true;
    }
    return false;
}

void channel_check_doubts(struct replay *replay, const struct player *player,
                          struct channel *channel, struct envelope envelope)
{
    if (!is_doubted(player, envelope))
        return;
    /* The receives that are queued came before the doubt, and keep their places. */
    channel->is_closed = true;
    if (has_partner(channel, OP_RECEIVE))
        channel_spoil(replay, channel->link.key);
}

int64_t channel_pass_over(struct replay *replay, struct channel *channel, int64_t count)
{
    struct operation *first = channel->first;
    int64_t places = first->state == OP_GHOST ? MIN(first->own.bytes, count) : 1;
    if (first->state != OP_GHOST || (first->own.bytes -= places) == 0)
        dequeue(replay, channel, OP_LOST);
    return places;
}

void channel_skip(struct replay *replay, struct player *player, enum operation_kind kind,
                  struct envelope envelope, int64_t count)
{
    struct channel *channel = open_channel(replay, player, kind, envelope);
    while (channel && count > 0 && has_partner(channel, kind))
        count -= channel_pass_over(replay, channel, count);
    if (!channel || count <= 0 || !may_get_partner(replay, channel, kind))
        return;
    struct operation *ghost = pool_take(&replay->operations, sizeof *ghost);
    *ghost = (struct operation){
        .kind = kind, .state = OP_GHOST, .is_abandoned = true, .is_uncertain = true};
    ghost->own.bytes = count;
    enqueue(channel, ghost);
}

/* What another thread of the player awaits, if that is a receive from the same channel. */
static struct operation *rival_at(const struct player *player, size_t position,
                                  const struct operation *own)
{
    struct operation *other = ((struct task *)player->agenda.items[position].object)->awaited;
    return other && other != own && other->kind == OP_RECEIVE &&
                   key_equal(other->channel, own->channel)
               ? other
               : NULL;
}

/* Without clocks to tell by, such receives are not trusted. */
static void mark_rivals(const struct player *player, struct operation *own)
{
    for (size_t i = 0; i < MIN(player->agenda.count, MAX_CONCURRENT); i++) {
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
    for (size_t i = 0; i < MIN(player->agenda.count, MAX_CONCURRENT); i++) {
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

bool channel_has_threads(const struct replay *replay, struct key channel)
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

enum readiness receive_readiness(struct replay *replay, struct player *player, struct task *task)
{
    const struct operation *operation = task->awaited;
    if (unlikely(operation->kind == OP_PROBE))
        return probed_send(replay, operation) ? READY : READY_IN_TURN;
    if (unlikely(player->has_threads) && !replay_has_clocks(replay))
        mark_rivals(player, task->awaited);
    if (operation->state == OP_LOST || likely(fits(task, operation->own.bytes, operation)))
        return READY;
    if (channel_has_threads(replay, operation->channel) && replay_has_clocks(replay)) {
        trade_places(replay, player, task);
        operation = task->awaited;
        if (operation->state == OP_PAIRED && !fits(task, operation->own.bytes, operation))
            return READY_IN_TURN;
    }
    return operation->state == OP_QUEUED ? NOT_READY : READY;
}

void probe_finish(struct replay *replay, struct task *task, const struct operation *probe)
{
    const struct end *send = probed_send(replay, probe);
    if (send)
        task_waited(task, WAIT_LATE_SENDER, &send->posted);
}

void receive_settle(struct replay *replay, const struct operation *receive)
{
    const struct end *own = &receive->own;
    const struct end *send = &receive->other;
    if (receive->is_freed)
        replay->players[own->posted.rank].counts[MATCH_RECEIVE].seen++;
    else if (!sizes_agree(own->bytes, send))
        return;
    count_match(replay, receive);
    if (!receive->is_freed && replay->observer.message)
        replay->observer.message(replay->observer.context,
                                 &(struct message){send->posted, send->posted_end_ns, own->posted,
                                                   own->posted_end_ns, own->bytes});
}
