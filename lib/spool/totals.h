/* The sums of all rows that have gone into chunks. Any run may have to let its old chunks go, so
 * these are always kept. For the background thread. */
#pragma once

#include <stdbool.h>

#include "hdf5_schema/schema.h"

/* Counting messages costs as much as all the rest, so that is done only where it is asked for. */
void totals_init(bool counts_messages);

/* Makes room for rows of so many paths. */
bool totals_reserve(size_t paths);

/* For rows in nanoseconds. */
void totals_add(enum table_id table, const char *rows, size_t count);

/* As rows of `totals` and of `skipped`. */
void totals_list(int64_t until_ns, void (*take)(enum table_id table, const void *row));
