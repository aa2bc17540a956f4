#include "page/activity.h"

enum {
    MIN_BINS = 16,
    MAX_BINS = 8192,
    PAGE_BINS = 1 << 20,  /* over all ranks, in one series */
    PAGE_BYTES = 3 << 19, /* and in all series, at a byte each */
};

struct activity activity_for(const struct rank_profile *rank, size_t ranks)
{
    struct activity activity = {.from_ns = rank->from_ns, .to_ns = rank->to_ns};
    uint64_t length_ns = (uint64_t)rank->to_ns - (uint64_t)rank->from_ns;
    while (length_ns >> activity.shift >= CLAMP(PAGE_BINS / ranks, MIN_BINS, MAX_BINS))
        activity.shift++;
    activity.bins = (length_ns >> activity.shift) + 1;
    return activity;
}

void activity_destroy(struct activity *activity)
{
    for (int series = 0; series < SERIES_COUNT; series++)
        g_clear_pointer(&activity->series[series], g_free);
}

void activity_spread(struct activity *activity, unsigned series, int64_t start_ns,
                     int64_t duration_ns, double share)
{
    int64_t from_ns = MAX(start_ns, activity->from_ns);
    int64_t to_ns = MIN(start_ns + duration_ns, activity->to_ns);
    if (from_ns >= to_ns)
        return;
    if (!activity->series[series])
        activity->series[series] = g_new0(uint64_t, activity->bins);
    uint64_t end_ns = (uint64_t)to_ns - (uint64_t)activity->from_ns;
    for (uint64_t ns = (uint64_t)from_ns - (uint64_t)activity->from_ns; ns < end_ns;) {
        uint64_t bin = ns >> activity->shift;
        uint64_t next_ns = MIN((bin + 1) << activity->shift, end_ns);
        activity->series[series][bin] += (uint64_t)((double)(next_ns - ns) * share);
        ns = next_ns;
    }
}

void activity_merge(struct activity *into, struct activity *from)
{
    for (int series = 0; series < SERIES_COUNT; series++) {
        if (!into->series[series])
            into->series[series] = g_steal_pointer(&from->series[series]);
        for (size_t bin = 0; from->series[series] && bin < into->bins; bin++)
            into->series[series][bin] += from->series[series][bin];
    }
    activity_destroy(from);
}

/* Each bin as a share of its width, from 0 to 255. The last ends with the rank. */
static void pack_series(const struct activity *activity, const uint64_t *ns, size_t joined,
                        struct pack *pack)
{
    uint64_t length_ns = (uint64_t)activity->to_ns - (uint64_t)activity->from_ns;
    uint8_t shares[MAX_BINS];
    size_t count = 0;
    for (size_t first = 0; first < activity->bins; first += joined) {
        double sum_ns = 0;
        for (size_t bin = first; bin < MIN(first + joined, activity->bins); bin++)
            sum_ns += (double)ns[bin];
        uint64_t width_ns = MIN(joined << activity->shift, length_ns - (first << activity->shift));
        shares[count++] = (uint8_t)(MIN(sum_ns / (double)MAX(width_ns, 1), 1) * 255 + 0.5);
    }
    pack_integers(pack, count);
    pack_bytes(pack, shares, count);
}

void activity_pack(const struct activity *activity, size_t ranks, struct pack *pack)
{
    size_t used = 0;
    for (int series = 0; series < SERIES_COUNT; series++)
        used += activity->series[series] != NULL;
    size_t joined = 1;
    while (joined < activity->bins && used * activity->bins / joined > PAGE_BYTES / ranks)
        joined *= 2;
    pack_integers(pack, joined << activity->shift, used);
    for (int series = 0; series < SERIES_COUNT; series++)
        if (activity->series[series]) {
            pack_integers(pack, series);
            pack_series(activity, activity->series[series], joined, pack);
        }
}
