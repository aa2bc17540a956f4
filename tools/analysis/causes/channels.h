/* Pairs sends with receives: the messages of one communicator, sender, receiver and tag leave their
 * channel in the order in which they were posted. Where it cannot be told which belong together,
 * none are paired. What every message needs is inline. */
#pragma once

#include "analysis/causes/engine.h"

struct envelope {
    uint32_t comm; /* the rank's own row */
    int32_t peer, tag;
};

/* It holds sends or receives, never both. */
struct channel {
    struct link link;
    struct operation *first, *last;
    bool is_closed; /* no more receives are matched */
    bool is_spoilt; /* nor are those that it held */
};

static inline uint32_t sender_of(struct key channel)
{
    return (uint32_t)(channel.low >> 32);
}

static inline uint32_t receiver_of(struct key channel)
{
    return (uint32_t)channel.low;
}

struct channel *channel_add(struct replay *replay, struct key key);
void channel_spoil(struct replay *replay, struct key key);
bool channel_has_threads(const struct replay *replay, struct key channel);

/* Uses up to `count` of the first operation's places, with no pairing. Returns how many. */
int64_t channel_pass_over(struct replay *replay, struct channel *channel, int64_t count);

/* Takes places for operations that were not recorded. */
void channel_skip(struct replay *replay, struct player *player, enum operation_kind kind,
                  struct envelope envelope, int64_t count);

/* From here on, nothing with such an envelope is matched. A receiver's may hold wildcards. */
void channel_doubt(struct replay *replay, struct player *player, bool is_send,
                   struct envelope envelope);
void channel_check_doubts(struct replay *replay, const struct player *player,
                          struct channel *channel, struct envelope envelope);

/* Of the task's first awaited operation, a receive or a probe, which it may trade for a better. */
enum readiness receive_readiness(struct replay *replay, struct player *player, struct task *task);

/* For a receive that has met its send only after its rank was done with it. */
void receive_settle(struct replay *replay, const struct operation *receive);
void probe_finish(struct replay *replay, struct task *task, const struct operation *probe);

ALWAYS_INLINE const struct context *context_of(const struct player *player, uint32_t comm)
{
    return &player->contexts[likely(comm < player->context_count) ? comm : 0];
}

/* False if the envelope names no rank that is played. */
ALWAYS_INLINE bool channel_key(const struct replay *replay, const struct player *player,
                               bool is_send, struct envelope envelope, struct key *key)
{
    const struct context *context = context_of(player, envelope.comm);
    if (unlikely((uint32_t)envelope.peer >= context->peer_count || envelope.tag < 0))
        return false;
    uint32_t other = replay->index_of[context->peers[envelope.peer] + 1];
    *key = (struct key){context->channel_bits | (uint32_t)envelope.tag,
                        is_send ? PAIR(player->index, other) : PAIR(other, player->index)};
    return other != NO_RANK;
}

ALWAYS_INLINE struct channel *find_channel(struct replay *replay, struct key key)
{
    struct channel *channel = map_find(&replay->channels, key);
    return likely(channel) ? channel : channel_add(replay, key);
}

ALWAYS_INLINE void count_match(struct replay *replay, const struct operation *receive)
{
    replay->players[sender_of(receive->channel)].counts[MATCH_SEND].matched++;
    replay->players[receiver_of(receive->channel)].counts[MATCH_RECEIVE].matched++;
}

/* Its rank is done with it. */
ALWAYS_INLINE void message_abandon(struct replay *replay, struct operation *operation)
{
    operation->is_abandoned = true;
    if (operation->state == OP_QUEUED)
        return;
    if (unlikely(operation->is_freed || operation->is_deferred) && operation->state == OP_PAIRED)
        receive_settle(replay, operation);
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
    else if (operation->sleeper)
        player_wake(replay, operation->sleeper, operation);
}

ALWAYS_INLINE void enqueue(struct channel *channel, struct operation *operation)
{
    operation->next_queued = NULL;
    *(channel->first ? &channel->last->next_queued : &channel->first) = operation;
    channel->last = operation;
}

/* NULL if nothing that the player posts with that envelope can be matched. */
ALWAYS_INLINE struct channel *open_channel(struct replay *replay, struct player *player,
                                           enum operation_kind kind, struct envelope envelope)
{
    struct key key;
    if (unlikely(player->is_dark || !channel_key(replay, player, kind == OP_SEND, envelope, &key)))
        return NULL;
    struct channel *channel = find_channel(replay, key);
    if (kind == OP_RECEIVE && unlikely(player->doubts))
        channel_check_doubts(replay, player, channel, envelope);
    return unlikely(kind == OP_RECEIVE ? channel->is_closed : channel->is_spoilt) ? NULL : channel;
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

ALWAYS_INLINE void channel_post(struct replay *replay, struct player *player,
                                struct operation *operation, enum operation_kind kind,
                                struct envelope envelope)
{
    struct channel *channel = open_channel(replay, player, kind, envelope);
    if (unlikely(!channel))
        return;
    operation->channel = channel->link.key;
    struct operation *partner = channel->first;
    if (!has_partner(channel, kind)) {
        if (likely(may_get_partner(replay, channel, kind))) {
            operation->state = OP_QUEUED;
            enqueue(channel, operation);
        }
    } else if (unlikely(partner->is_uncertain || operation->is_uncertain)) {
        channel_pass_over(replay, channel, 1);
    } else {
        operation->state = OP_PAIRED;
        operation->other = partner->own;
        partner->other = operation->own;
        dequeue(replay, channel, OP_PAIRED);
    }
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

ALWAYS_INLINE enum readiness message_readiness(struct replay *replay, struct player *player,
                                               struct task *task)
{
    const struct operation *operation = task->awaited;
    if (operation->kind == OP_SEND)
        return operation->state == OP_QUEUED && replay->scope == REPLAY_ALL &&
                       replay->players[receiver_of(operation->channel)].next_call_ns <=
                           task->interval.end_ns
                   ? READY_IN_TURN
                   : READY;
    return likely(!player->has_threads && fits(task, operation->own.bytes, operation))
               ? READY
               : receive_readiness(replay, player, task);
}

ALWAYS_INLINE void finish_receive(struct replay *replay, struct task *task,
                                  const struct operation *receive)
{
    struct interval *call = &task->interval;
    const struct end *send = &receive->other;
    if (unlikely(receive->state != OP_PAIRED || !sizes_agree(receive->own.bytes, send) ||
                 send->posted.ns - call->end_ns > replay->slack_ns)) {
        /* Calls were made that the trace does not hold, so the later pairs would be wrong too. */
        if (!channel_has_threads(replay, receive->channel))
            channel_spoil(replay, receive->channel);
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

ALWAYS_INLINE void message_finish(struct replay *replay, struct task *task,
                                  struct operation *operation)
{
    if (operation->kind == OP_SEND) {
        if (operation->state == OP_PAIRED)
            task_waited(task, WAIT_LATE_RECEIVER, &operation->other.posted);
    } else if (unlikely(operation->kind == OP_PROBE)) {
        probe_finish(replay, task, operation);
    } else if (operation->is_deferred) {
        operation->own.posted = task->interval.start;
        operation->own.posted_end_ns = task->interval.end_ns;
    } else if (likely(operation->state != OP_LOST && !operation->is_uncertain)) {
        finish_receive(replay, task, operation);
    }
    message_abandon(replay, operation);
}
