#include "analysis/report.h"

const struct report_table *const report_tables[] = {
    &missing_table, &run_table,      &notes_table, &summary_table,
    &tree_table,    &counters_table, &ranks_table, NULL,
};
