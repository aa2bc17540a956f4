/* What one pass over a trace adds up: by name, by place in the range tree, and by rank. */
#pragma once

#include "analysis/histogram.h"
#include "analysis/selection.h"
#include "store/trace.h"

/* Sums over events. Unsigned, so that a damaged file can only wrap them. */
struct sums {
    uint64_t calls;
    uint64_t bytes;
    uint64_t time_ns; /* of every call */
    uint64_t min_ns, max_ns;
};

/* Sums across ranks, and how the ranks' totals spread. */
struct statistics {
    struct sums sums;
    uint64_t total_ns; /* without the time that a recursive range spends inside itself */
    uint64_t self_ns;
    uint64_t ranks;
    uint64_t rank_min_ns, rank_max_ns;
    int min_rank, max_rank;
};

struct samples {
    uint64_t count;
    uint64_t not_finite;
    double sum, min, max;
};

/* A kind and a name. */
struct entry {
    const char *kind;
    const char *name;
    size_t index;
    struct statistics statistics;
    struct histogram *durations;
    struct samples samples; /* of a counter */
};

/* An entry at one place in the tree. */
struct node {
    struct node *parent; /* NULL at the top */
    struct entry *entry;
    size_t index;
    unsigned depth;
    bool is_recursive; /* it has an ancestor of the same entry */
    struct statistics statistics;
};

struct rank_profile {
    struct process_row process;
    int64_t from_ns, to_ns; /* the selected part of its life, since the run began */
    uint64_t mpi_ns;
    uint64_t mpi_setup_ns; /* the part in MPI_Init and MPI_Finalize */
};

/* Something that several ranks may have in common: a note, or a cause of loss. */
struct remark {
    const char *key;
    const char *value;
    uint64_t count;
    GArray *ranks; /* int */
};

struct profile {
    struct trace_label label;
    GPtrArray *entries;
    GPtrArray *nodes;  /* parents first */
    GArray *ranks;     /* struct rank_profile, by rising rank */
    GHashTable *notes; /* a set of struct remark */
    GHashTable *losses;
    uint64_t wall_ns; /* summed over ranks: what percentages are of */
    GStringChunk *text;
};

/* NULL after reporting an error. */
struct profile *profile_build(struct trace *trace, const struct selection *selection);
void profile_free(struct profile *profile);
