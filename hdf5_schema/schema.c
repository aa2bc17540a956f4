/* The tables' descriptions, for code that handles any table. */
#include "hdf5_schema/schema.h"

#include <assert.h>

#define COLUMN(row, type, name, meaning) \
    {#name, meaning, COLUMN_##type, offsetof(struct row, name), sizeof(column_##type)},
#define EVENT_LIST(id, number, dataset, row, columns, ...)                                \
    static const struct column_schema dataset##_columns[] = {EVENT_COLUMNS(COLUMN, event) \
                                                                 columns(COLUMN, row){0}};
#define DEFINITION_LIST(id, number, dataset, row, columns, ...) \
    static const struct column_schema dataset##_columns[] = {columns(COLUMN, row){0}};
#define TABLE(id, number, dataset, row, columns, chunk_rows, purpose) \
    [TABLE_##id] = {#dataset, purpose, dataset##_columns, sizeof(struct row), number, chunk_rows},

EVENT_TABLES(EVENT_LIST)
DEFINITION_TABLES(DEFINITION_LIST)

const struct table_schema schema[TABLE_COUNT] = {EVENT_TABLES(TABLE) DEFINITION_TABLES(TABLE)};

/* Event rows go to disk as they lie in memory. */
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored rows are little-endian");
static_assert(sizeof(struct range_row) == 24, "stored layout");
static_assert(sizeof(struct counter_row) == 32, "stored layout");
static_assert(sizeof(struct mpi_row) == 48, "stored layout");
static_assert(sizeof(struct nccl_row) == 48, "stored layout");
static_assert(sizeof(struct poll_row) == 56, "stored layout");
static_assert(sizeof(struct copy_row) == 56, "stored layout");
static_assert(sizeof(struct kernel_row) == 80, "stored layout");
static_assert(sizeof(struct frame_row) == 32, "stored layout");
static_assert(sizeof(struct log_row) == 96, "stored layout");
