/* The tables that a trace yields. */
#pragma once

#include "analysis/profile.h"
#include "common/table.h"

/* What they are made from. Most need only the profile; the others read the trace again. */
struct report {
    struct trace *trace;
    struct selection selection;
    struct profile *profile;
    const char *pattern;       /* for tables that choose their rows before they make them */
    size_t top;                /* 0 unless the user gave a number */
    struct launches *launches; /* made for the first table that needs them */
};

void report_destroy(struct report *report);

struct report_table {
    struct table_spec spec;
    void (*fill)(struct table *table, struct report *report);
};

extern const struct report_table missing_table, run_table, notes_table, summary_table, tree_table,
    counters_table, ranks_table, kernels_table, top_kernels_table, gpu_ranges_table, devices_table,
    dispatches_table, steps_table, captures_table, frames_table, log_table, collections_table,
    metrics_table, metrics_by_range_table;

/* In the order of the whole report; ends with NULL. */
extern const struct report_table *const report_tables[];

struct cell cell_average(uint64_t sum, uint64_t count);
struct cell cell_imbalance(const struct statistics *statistics);
