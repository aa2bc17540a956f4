/* Where rows were left out on purpose, the recorder has counted them. They keep their places in the
 * channels and collectives, so that the rows after a hole still meet their own partners. */
#include "analysis/causes/channels.h"

static int by_time_and_comm(const void *left, const void *right)
{
    const struct skipped_row *a = left;
    const struct skipped_row *b = right;
    return a->until_ns != b->until_ns ? COMPARE(a->until_ns, b->until_ns)
                                      : COMPARE(a->comm, b->comm);
}

static void find_next_hole(struct player *player)
{
    bool has_more = player->next_skipped < player->skipped->len;
    player->next_hole_ns =
        MIN(player->uncounted_ns,
            has_more ? skipped_at(player, player->next_skipped)->until_ns : INT64_MAX);
}

int64_t first_hole_ns(const struct rank_profile *rank)
{
    if (rank->has_gaps || rank->detail_from_ns != INT64_MIN)
        return INT64_MIN;
    for (size_t i = 0; i < KEPT_COUNT(rank, SWITCHES); i++)
        if (KEPT(rank, SWITCHES, switch_row, i)->capture == 0)
            return KEPT(rank, SWITCHES, switch_row, i)->time_ns - rank->origin_ns;
    return INT64_MAX;
}

void holes_init(struct player *player, const GArray *skipped)
{
    const struct rank_profile *rank = player->rank;
    /* Of one thread, the rows that are left come after all that the flight recorder let go. */
    player->certain_ns = player->has_threads ? rank->detail_from_ns : INT64_MIN;
    player->uncounted_ns = skipped && !rank->has_gaps ? INT64_MAX : first_hole_ns(rank);
    player->skipped = g_array_new(false, false, sizeof(struct skipped_row));
    for (size_t i = 0; skipped && i < skipped->len; i++) {
        struct skipped_row row = g_array_index(skipped, struct skipped_row, i);
        row.until_ns = CLAMP(row.until_ns, 0, 4 * TIME_LIMIT_NS) - rank->origin_ns;
        row.count = CLAMP(row.count, 0, INT64_C(1) << 40);
        if (row.until_ns == rank->detail_from_ns)
            row.until_ns = INT64_MIN;
        if (row.comm || row.path)
            g_array_append_val(player->skipped, row);
        else
            player->uncounted_ns = MIN(player->uncounted_ns, row.until_ns);
    }
    g_array_sort(player->skipped, by_time_and_comm);
    find_next_hole(player);
}

static bool is_receive(const struct skipped_row *row)
{
    return row->flags & (FLAG_RECEIVE | FLAG_MATCHES);
}

static bool ends_request(const struct skipped_row *row)
{
    return row->flags & (FLAG_COMPLETES | FLAG_FREES);
}

/* How the receives of one hole and communicator are counted. */
enum counting {
    AS_POSTED,
    AS_COMPLETED, /* with wildcards or cancellations, if no request reaches into or out of it */
    UNCOUNTABLE,
};

static enum counting choose_counting(const struct player *player, const struct skipped_row *first,
                                     const struct skipped_row *end)
{
    bool is_plain = !player->has_claims;
    uint64_t open = 0;
    for (const struct skipped_row *row = first; row < end; row++) {
        if (!is_receive(row))
            continue;
        if (row->flags & (FLAG_FAILED | FLAG_FREES))
            return UNCOUNTABLE;
        is_plain &= row->peer != PEER_ANY && row->tag != TAG_ANY && !(row->flags & FLAG_CANCELLED);
        open += row->flags & FLAG_POSTS ? (uint64_t)row->count : 0;
        open -= row->flags & FLAG_COMPLETES ? (uint64_t)row->count : 0;
    }
    return is_plain ? AS_POSTED : open || player->open_receives ? UNCOUNTABLE : AS_COMPLETED;
}

static void skip_rows(struct replay *replay, struct player *player, const struct skipped_row *row,
                      enum counting counting)
{
    struct envelope envelope = {row->comm, row->peer, row->tag};
    bool begins = !ends_request(row) && !(row->flags & FLAG_FAILED);
    if (row->flags & FLAG_SEND) {
        if (begins)
            channel_skip(replay, player, OP_SEND, envelope, row->count);
        else if (row->flags & (FLAG_CANCELLED | FLAG_FAILED))
            channel_doubt(replay, player, true, envelope);
    } else if (is_receive(row)) {
        bool has_come = !(row->flags & (FLAG_POSTS | FLAG_MATCHES | FLAG_CANCELLED));
        if (counting == AS_POSTED ? begins : has_come)
            channel_skip(replay, player, OP_RECEIVE, envelope, row->count);
    } else if (row->flags & FLAG_COLLECTIVE && begins && row->comm < player->context_count &&
               player->contexts[row->comm].seat) {
        player->contexts[row->comm].seat->next_number += (uint64_t)row->count;
    }
}

void holes_pass(struct replay *replay, struct player *player, int64_t own_ns)
{
    player->is_dark |= own_ns >= player->uncounted_ns;
    while (player->next_skipped < player->skipped->len &&
           skipped_at(player, player->next_skipped)->until_ns <= own_ns) {
        const struct skipped_row *first = skipped_at(player, player->next_skipped);
        const struct skipped_row *end = first;
        for (; player->next_skipped < player->skipped->len && !by_time_and_comm(first, end); end++)
            player->next_skipped++;
        enum counting counting = choose_counting(player, first, end);
        if (counting == UNCOUNTABLE)
            channel_doubt(replay, player, false, (struct envelope){first->comm, PEER_ANY, TAG_ANY});
        for (const struct skipped_row *row = first; row < end; row++)
            skip_rows(replay, player, row, counting);
    }
    find_next_hole(player);
}
