/* The tables that a profile yields. */
#pragma once

#include "analysis/profile.h"
#include "common/table.h"

struct report_table {
    struct table_spec spec;
    void (*fill)(struct table *table, const struct profile *profile);
};

extern const struct report_table missing_table, run_table, notes_table, summary_table, tree_table,
    counters_table, ranks_table;

/* In the order of the whole report; ends with NULL. */
extern const struct report_table *const report_tables[];
