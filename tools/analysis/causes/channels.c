/* The rarer cases of matching: holes, doubts, probes, and threads that share a channel. */
#include "analysis/causes/channels.h"

enum {
    /* How far a thread's message is sought among those that others sent at the same time. */
    MAX_CONCURRENT = 256
};

static struct channel *channel_of(struct link *link)
{
    return (struct channel *)((char *)link - offsetof(struct channel, link));
}

static struct channel *find_channel(struct replay *replay, const struct player *player,
                                    const struct route_cue *cue)
{
    struct envelope envelope = cue->envelope;
    const struct membership *own =
        membership_of(replay->communicators, player->index, envelope.comm);
    if (!own || !own->comm || envelope.tag < 0)
        return NULL;
    uint32_t other = replay->index_of[world_rank(own, envelope.peer) + 1];
    if (other == NO_RANK ||
        (!replay_has_clocks(replay) && replay->players[other].frame.clock == player->frame.clock))
        return NULL;
    uint32_t sender = cue->side == SENDING ? player->index : other;
    uint32_t receiver = cue->side == SENDING ? other : player->index;
    struct key key = {PAIR(own->comm->index, envelope.tag), PAIR(sender, receiver)};
    struct link *link = map_find(&replay->channels, key);
    if (link)
        return channel_of(link);
    struct channel *channel = pool_take(&replay->channel_pool, sizeof *channel);
    *channel = (struct channel){
        .ranks = {sender, receiver},
        .has_threads = player->has_threads || replay->players[other].has_threads,
    };
    map_add(&replay->channels, &channel->link, key);
    return channel;
}

static void count_matches(struct replay *replay, const struct channel *channel)
{
    replay->players[channel->ranks[SENDING]].counts[MATCH_SEND].matched += channel->matched;
    replay->players[channel->ranks[RECEIVING]].counts[MATCH_RECEIVE].matched += channel->matched;
}

void channel_drop(struct replay *replay, struct channel *channel)
{
    if (channel->is_closed)
        return;
    count_matches(replay, channel);
    map_take(&replay->channels, channel->link.key);
    pool_give(&replay->channel_pool, channel);
}

void channels_close(struct replay *replay)
{
    g_autoptr(GPtrArray) links = map_list(&replay->channels);
    for (size_t i = 0; i < links->len; i++)
        count_matches(replay, channel_of(links->pdata[i]));
}

void route_open(struct replay *replay, struct player *player, const struct route_cue *cue)
{
    struct channel *channel = find_channel(replay, player, cue);
    if (channel)
        channel->holders++;
    if (cue->route == player->route_count)
        player->routes = replay_grow(replay, player->routes, sizeof(struct channel *),
                                     &player->route_count, cue->route + 1U);
    struct channel *old = player->routes[cue->route];
    player->routes[cue->route] = channel;
    if (old && --old->holders == 0)
        channel_drop(replay, old);
    if (!channel || !(cue->flags & IS_DOUBTED))
        return;
    /* The receives that are queued came before the doubt, and keep their places. */
    channel->is_closed = true;
    if (has_partner(channel, RECEIVING))
        channel_spoil(replay, channel);
}

void channel_spoil(struct replay *replay, struct channel *channel)
{
    channel->is_spoilt = channel->is_closed = true;
    while (channel->first)
        transfer_release(replay, dequeue(replay, channel, TRANSFER_LOST));
}

int64_t channel_pass_over(struct replay *replay, struct channel *channel, int64_t count)
{
    struct transfer *first = channel->first;
    int64_t places = first->state == TRANSFER_GHOST ? MIN(first->bytes, count) : 1;
    if (first->state != TRANSFER_GHOST || (first->bytes -= places) == 0)
        transfer_release(replay, dequeue(replay, channel, TRANSFER_LOST));
    return places;
}

void channel_skip(struct replay *replay, struct channel *channel, enum side side, int64_t count)
{
    if (!is_open(channel, side))
        return;
    while (count > 0 && has_partner(channel, side))
        count -= channel_pass_over(replay, channel, count);
    if (count <= 0 || !may_get_partner(replay, channel, side))
        return;
    struct transfer *ghost = enqueue(replay, channel, side, true);
    ghost->state = TRANSFER_GHOST;
    ghost->holders = 0;
    ghost->bytes = count;
}

static void swap_sends(struct transfer *a, struct transfer *b)
{
    const struct transfer kept = *a;
    a->posted[SENDING] = b->posted[SENDING];
    a->bytes = b->bytes;
    a->call_end_ns = b->call_end_ns;
    a->thread = b->thread;
    b->posted[SENDING] = kept.posted[SENDING];
    b->bytes = kept.bytes;
    b->call_end_ns = kept.call_end_ns;
    b->thread = kept.thread;
}

/* Threads that post at the same time do so in an order that the trace does not show. So a receive
 * whose send does not fit it trades places with another thread's, or trades its send. */
static void trade_places(struct player *player, const struct cue *cue)
{
    struct transfer *own = player->slots[cue->index];
    for (const struct cue *rival = cue + 1; rival <= cue + cue->small; rival++) {
        struct transfer *other = player->slots[rival->index];
        if (other && fits(player, cue->value, other)) {
            player->slots[cue->index] = other;
            player->slots[rival->index] = own;
            return;
        }
    }
    if (own->state != TRANSFER_PAIRED || !has_partner(own->channel, RECEIVING))
        return;
    struct transfer *send = own->channel->first;
    for (int i = 0; send && i < MAX_CONCURRENT; i++, send = send->next)
        if (!send->is_uncertain && send->bytes == cue->value &&
            send->posted[SENDING].ns <= own->call_end_ns && send->thread != own->thread) {
            swap_sends(own, send);
            return;
        }
}

enum readiness receive_readiness(const struct replay *replay, struct player *player,
                                 const struct cue *cue)
{
    struct transfer *own = player->slots[cue->index];
    /* Without clocks to tell by, the receives of rivals are not trusted. */
    for (size_t i = 1; i <= cue->small && !replay_has_clocks(replay); i++) {
        struct transfer *other = player->slots[cue[i].index];
        if (other)
            other->is_uncertain = own->is_uncertain = true;
    }
    if (own->state == TRANSFER_LOST || fits(player, cue->value, own))
        return READY;
    if (own->channel->has_threads && replay_has_clocks(replay)) {
        trade_places(player, cue);
        own = player->slots[cue->index];
        if (own->state == TRANSFER_PAIRED && !fits(player, cue->value, own))
            return READY_IN_TURN;
    }
    return own->state == TRANSFER_QUEUED ? NOT_READY : READY;
}

const struct moment *probed_send(const struct player *player, const struct cue *cue)
{
    if (cue->kind == CUE_AWAIT_MATCH) {
        const struct transfer *matched = player->slots[cue->index];
        return matched && matched->state == TRANSFER_PAIRED ? &matched->posted[SENDING] : NULL;
    }
    const struct channel *channel = player->routes[cue->small];
    return channel && has_partner(channel, RECEIVING) && !channel->first->is_uncertain
               ? &channel->first->posted[SENDING]
               : NULL;
}

void receive_settle(struct replay *replay, const struct transfer *transfer,
                    const struct send_cue *send)
{
    struct channel *channel = transfer->channel;
    if (transfer->early_end == END_FREED)
        replay->players[channel->ranks[RECEIVING]].counts[MATCH_RECEIVE].seen++;
    else if (!sizes_agree(transfer->bytes, send->bytes))
        return;
    channel->matched++;
    if (transfer->early_end == END_DEFERRED && replay->observer.message)
        replay->observer.message(
            replay->observer.context,
            &(struct message){
                {channel->ranks[SENDING], send->post.thread, send->post.ns},
                {channel->ranks[RECEIVING], transfer->thread, transfer->posted[RECEIVING].ns},
                transfer->call_end_ns});
}
