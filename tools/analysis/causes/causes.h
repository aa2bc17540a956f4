/* What one replay of the whole job adds up, for the tables of causes. All ranks are played, since
 * any may hold up those that the report is about; the sums are of the report's ranks and view. */
#pragma once

#include "analysis/causes/activities.h"
#include "analysis/causes/rank_set.h"
#include "analysis/causes/replay.h"
#include "analysis/cover.h"
#include "analysis/report.h"

#define NOT_REPORTED UINT32_MAX

enum {
    SIZE_CLASSES = 64 /* by the number of bits in a size */
};

/* Waits at one place that one rank's activity is to blame for. */
struct wait_sum {
    struct link link;
    enum wait_kind kind;
    const struct activity *place, *cause;
    uint32_t cause_rank; /* index in the job's ranks, as are all here but those in a rank_set */
    struct rank_set waiters;
    uint64_t count, ns;
    uint64_t longest_ns;
    const struct activity *late_place; /* what the longest waited for */
};

/* Adds `part`, but for its waiters, to the sum in `map` of the same kind, place, cause and rank. */
ALWAYS_INLINE struct wait_sum *wait_sum_add(struct map *map, const struct wait_sum *part)
{
    struct key key = {PAIR(part->place->index, part->kind),
                      PAIR(part->cause->index, part->cause_rank)};
    struct wait_sum *sum = map_obtain(map, key, sizeof *sum);
    if (unlikely(part->longest_ns >= sum->longest_ns)) {
        sum->kind = part->kind;
        sum->place = part->place;
        sum->cause = part->cause;
        sum->cause_rank = part->cause_rank;
        sum->longest_ns = part->longest_ns;
        sum->late_place = part->late_place;
    }
    sum->count += part->count;
    sum->ns += part->ns;
    return sum;
}

void wait_sum_free(void *sum);

/* An activity of one rank. */
struct deed {
    uint32_t activity, rank;
};

struct path_sum {
    struct link link; /* by activity and rank */
    uint64_t ns;
};

struct traffic {
    uint64_t messages, bytes;
};

struct pair_sum {
    struct link link; /* by the world ranks of sender and receiver */
    struct traffic traffic;
};

/* One of a rank's paths. */
struct place {
    struct activity *activity;
    uint32_t deed;
    /* What was last looked up from here: the work that leads here from another call. */
    uint32_t last_between;
    const struct site *last_site;
    const struct site *site;
    struct traffic *sizes;
    struct pair_sum *last_pair; /* that it sent to */
    /* Of an MPI call: its waits, and the rest of its time in the working life. */
    uint64_t wait_ns, working_ns;
    /* Of a range: the step that its time goes into while a lane's stretch lasts. */
    uint64_t stretch;
    uint32_t step;
};

/* How a rank spends its time, in the whole run or in one top-level range. */
struct usage {
    struct link link; /* see usage_key */
    uint64_t ns, mpi_ns, gpu_wait_ns;
    uint32_t threads; /* that those are summed over */
    bool is_active;   /* those threads call MPI, or wait for a GPU */
    struct cover compute, gpu_busy;
};

struct rank_sums {
    const struct rank_profile *rank;
    const struct host_clock *clock;
    uint32_t report_index; /* or NOT_REPORTED */
    uint32_t first_on_host;
    struct place *places; /* by path */
    uint32_t first_deed;  /* ACTIVITY_HIDDEN; then ACTIVITY_QUEUE, and one for each path */
    struct map usages;
    uint64_t wait_ns, critical_ns;
    struct match_counts counts[MATCH_KINDS];
};

struct causes {
    struct profile *job; /* the report's own profile, unless that leaves out some ranks */
    struct clocks *clocks;
    struct sites *sites;
    struct activities activities;
    GArray *deeds;
    struct rank_sums *ranks;
    size_t rank_count, host_count;
    uint32_t *job_indices; /* by index in the report's profile */
    bool has_mpi, has_gpus, has_nccl;

    struct map waits, critical_path, pairs;
    uint64_t critical_ns;   /* of all ranks */
    struct traffic **sizes; /* by entry and size class; NULL for an entry with none */
    bool has_failed;
};

/* Runs the analysis, if no table has. NULL after reporting an error. */
const struct causes *causes_of(struct report *report);
void causes_free(struct causes *causes, const struct report *report);

/* For a table's `fill`: marks it as failed where that gives NULL. */
const struct causes *causes_for(struct table *table, struct report *report);

static inline const struct process_row *process_of(const struct causes *causes, size_t index)
{
    return &causes->ranks[index].rank->process;
}

/* Of a world rank; NOT_REPORTED if it left no trace. */
uint32_t job_index_of(const struct causes *causes, int rank);

uint32_t deed_new(struct causes *causes, uint32_t activity, uint32_t rank);

static inline struct deed deed_at(const struct causes *causes, uint32_t index)
{
    return g_array_index(causes->deeds, struct deed, index);
}

static inline struct key usage_key(const struct node *range)
{
    return range ? (struct key){1, range->index} : (struct key){0, 0};
}

/* observe.c. False after reporting an error. */
bool causes_observe(struct causes *causes, struct report *report);
