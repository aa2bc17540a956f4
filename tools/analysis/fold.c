#include "analysis/fold.h"

/* One rank's part of some statistics. */
struct share {
    struct sums sums;
    uint64_t total_ns;
    uint64_t inner_ns; /* in its children */
};

static struct share *share_of(GHashTable *shares, struct statistics *statistics)
{
    struct share *share = g_hash_table_lookup(shares, statistics);
    if (!share)
        g_hash_table_insert(shares, statistics, share = g_new0(struct share, 1));
    return share;
}

static void add_share(void *key, void *value, void *rank_data)
{
    struct statistics *into = key;
    const struct share *share = value;
    int rank = *(const int *)rank_data;
    sums_add(&into->sums, &share->sums);
    if (share->sums.calls == 0)
        return;
    uint64_t total_ns = share->total_ns;
    into->total_ns += total_ns;
    /* Children exceed their parent only where some of its rows are lost. */
    into->self_ns += share->sums.time_ns - MIN(share->inner_ns, share->sums.time_ns);
    /* Ranks end in any order, and ties go to the lowest. */
    if (!into->ranks || total_ns < into->rank_min_ns ||
        (total_ns == into->rank_min_ns && rank < into->min_rank)) {
        into->rank_min_ns = total_ns;
        into->min_rank = rank;
    }
    if (!into->ranks || total_ns > into->rank_max_ns ||
        (total_ns == into->rank_max_ns && rank < into->max_rank)) {
        into->rank_max_ns = total_ns;
        into->max_rank = rank;
    }
    into->ranks++;
}

static void add_sums(GHashTable *shares, struct statistics *statistics, const struct sums *sums,
                     bool counts_in_total)
{
    struct share *share = share_of(shares, statistics);
    sums_add(&share->sums, sums);
    share->total_ns += counts_in_total ? sums->time_ns : 0;
}

static void credit_launcher(GHashTable *shares, struct node *launcher, enum gpu_use use,
                            const struct sums *sums)
{
    if (!launcher->gpu)
        launcher->gpu = g_new0(struct statistics, GPU_USES);
    add_sums(shares, &launcher->gpu[use], sums, true);
}

void fold_rank(struct profile *profile, struct rank_profile *rank, const struct path_tally *paths)
{
    g_autoptr(GHashTable) shares = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 1; i < rank->nodes->len; i++) {
        const struct sums *sums = &paths[i].sums;
        struct node *node = rank->nodes->pdata[i];
        struct entry *entry = node->entry;
        samples_add(&entry->samples, &paths[i].samples);
        add_sums(shares, &node->statistics, sums, true);
        add_sums(shares, &entry->statistics, sums, !node->is_recursive);
        /* GPU work runs beside its launcher, and is no part of that one's time. */
        if (entry->use != ON_HOST) {
            for (struct node *above = node->parent; above; above = above->parent)
                credit_launcher(shares, above, entry->use, sums);
            if (!node->parent)
                credit_launcher(shares, &profile->outside, entry->use, sums);
        } else if (node->parent) {
            share_of(shares, &node->parent->statistics)->inner_ns += sums->time_ns;
            share_of(shares, &node->parent->entry->statistics)->inner_ns += sums->time_ns;
        }
        if (entry_is_mpi(entry) && sums->calls) {
            rank->mpi_ns += sums->time_ns;
            g_array_append_vals(rank->mpi_calls, &(struct call_sums){(uint32_t)i, *sums}, 1);
        }
        rank->mpi_setup_ns += entry_is_mpi_setup(entry) ? sums->time_ns : 0;
    }
    g_hash_table_foreach(shares, add_share, &rank->process.rank);
}
