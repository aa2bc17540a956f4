/* One rank's group. Event chunks are fetched raw, so that threads can inflate them side by side. */
#include "store/trace.h"

#include <string.h>

#include "common/progress.h"
#include "spool/deflate.h"
#include "store/h5.h"
#include "store/stash.h"

enum {
    PLAIN_BATCH_ROWS = 65536,
    MAX_CHUNK_BYTES = 64 << 20,
};

struct dataset {
    hid_t id;
    hsize_t rows;
    hsize_t batch_rows;
    bool is_as_written; /* and not repacked by another tool */
};

#define NO_DATASET ((struct dataset){.id = -1, .batch_rows = PLAIN_BATCH_ROWS})

struct group {
    struct trace *trace;
    int rank;
    hid_t id; /* -1 until it is needed */
    bool has_table[TABLE_COUNT];
    struct stashed_rank *stashed; /* NULL if the trace has no stash */
    struct dataset events[EVENT_TABLE_COUNT];
};

static bool damaged(const struct group *group, enum table_id table, const char *how)
{
    return trace_damaged(group->trace, group->rank, table, how);
}

/* HDF5 would leave a missing column unread without a word, and clamp one that does not fit. */
static const char *faulty_column(hid_t type, enum table_id table)
{
    const struct column_schema *columns = schema[table].columns;
    for (unsigned i = 0; columns[i].name; i++) {
        int index = H5Tget_member_index(type, columns[i].name);
        if (index < 0)
            return columns[i].name;
        scoped_hid stored = H5Tget_member_type(type, (unsigned)index);
        scoped_hid expected = H5Tget_member_type(
            h5_row_type(table), (unsigned)H5Tget_member_index(h5_row_type(table), columns[i].name));
        if (H5Tget_class(stored) != H5Tget_class(expected) ||
            H5Tget_size(stored) != H5Tget_size(expected) ||
            H5Tis_variable_str(stored) != H5Tis_variable_str(expected))
            return columns[i].name;
    }
    return NULL;
}

static bool has_our_filters(hid_t creation)
{
    return H5Pget_nfilters(creation) == 2 &&
           H5Pget_filter2(creation, 0, NULL, NULL, NULL, 0, NULL, NULL) == H5Z_FILTER_SHUFFLE &&
           H5Pget_filter2(creation, 1, NULL, NULL, NULL, 0, NULL, NULL) == H5Z_FILTER_DEFLATE;
}

static hid_t group_id(struct group *group)
{
    if (group->id < 0) {
        g_autofree char *name = g_strdup_printf("ranks/%d", group->rank);
        group->id = H5Gopen2(trace_file_of(group->trace, group->rank)->id, name, H5P_DEFAULT);
    }
    return group->id;
}

/* A table that is not there has no rows. */
static bool open_dataset(struct group *group, enum table_id table, struct dataset *dataset)
{
    *dataset = NO_DATASET;
    if (!group->has_table[table])
        return true;
    dataset->id = H5Dopen2(group_id(group), schema[table].name, H5P_DEFAULT);
    if (dataset->id < 0)
        return damaged(group, table, h5_error());
    scoped_hid space = H5Dget_space(dataset->id);
    if (H5Sget_simple_extent_ndims(space) != 1 ||
        H5Sget_simple_extent_dims(space, &dataset->rows, NULL) < 0)
        return damaged(group, table, "it is not a list of rows");
    /* Deflate shrinks by about 1,000 at most, so a byte cannot hold 64 rows. */
    size_t file_bytes = trace_file_of(group->trace, group->rank)->bytes;
    if (dataset->rows / 64 > file_bytes ||
        (table >= EVENT_TABLE_COUNT && dataset->rows > file_bytes))
        return damaged(group, table, "it claims more rows than the file can hold");

    scoped_hid type = H5Dget_type(dataset->id);
    bool is_our_type = H5Tequal(type, h5_row_type(table)) > 0;
    const char *column = is_our_type ? NULL : faulty_column(type, table);
    if (column) {
        g_autofree char *how = g_strdup_printf("column %s is missing or of the wrong type", column);
        return damaged(group, table, how);
    }

    /* Only a contiguous one has an offset, and asking for that costs far less. */
    if (H5Dget_offset(dataset->id) != HADDR_UNDEF)
        return true;
    scoped_hid creation = H5Dget_create_plist(dataset->id);
    hsize_t chunk_rows;
    if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, 1, &chunk_rows) != 1)
        return true;
    if (chunk_rows == 0 || chunk_rows > MAX_CHUNK_BYTES / schema[table].row_bytes)
        return damaged(group, table, "its chunks are larger than 64 MiB");
    dataset->is_as_written = is_our_type && has_our_filters(creation);
    if (dataset->is_as_written || chunk_rows > PLAIN_BATCH_ROWS)
        dataset->batch_rows = chunk_rows;
    return true;
}

static herr_t note_table(hid_t id, const char *name, const H5L_info_t *link, void *group)
{
    (void)id;
    (void)link;
    for (int table = 0; table < TABLE_COUNT; table++)
        ((struct group *)group)->has_table[table] |= !strcmp(name, schema[table].name);
    return 0;
}

static bool list_tables(struct group *group)
{
    struct stash *stash = group->trace->stash;
    if ((group->stashed = stash_find(stash, group->rank)))
        memcpy(group->has_table, group->stashed->has_table, sizeof group->has_table);
    else if (H5Literate(group_id(group), H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_table, group) >=
             0)
        group->stashed = stash_add(stash, group->rank, group->has_table);
    else
        return damaged(group, TABLE_COUNT, h5_error());
    return true;
}

static bool is_stashed(const struct group *group, enum table_id table)
{
    return group->stashed && group->stashed->is_whole[table];
}

static struct dataset stashed_dataset(const GArray *batches)
{
    const struct batch *all = (const struct batch *)batches->data;
    size_t last = batches->len - 1;
    return (struct dataset){-1, last * all->rows + all[last].rows, .batch_rows = all->rows};
}

static struct group *open_group(struct trace *trace, int rank, unsigned tables)
{
    h5_take_errors();
    struct group *group = g_new(struct group, 1);
    *group = (struct group){.trace = trace, .rank = rank, .id = -1};
    bool ok = list_tables(group);
    for (int table = 0; table < EVENT_TABLE_COUNT; table++) {
        group->events[table] = NO_DATASET;
        if (is_stashed(group, table))
            group->events[table] = stashed_dataset(group->stashed->batches[table]);
        else if (ok && tables >> table & 1)
            ok = open_dataset(group, table, &group->events[table]);
    }
    if (ok)
        return group;
    group_close(group);
    return NULL;
}

struct group *group_open(struct trace *trace, int rank)
{
    return open_group(trace, rank, ~0U);
}

struct group *group_open_for(struct trace *trace, int rank, enum table_id table)
{
    return open_group(trace, rank, table < EVENT_TABLE_COUNT ? 1U << table : 0);
}

void group_close(struct group *group)
{
    for (int table = 0; table < EVENT_TABLE_COUNT; table++)
        h5_release(&group->events[table].id);
    h5_release(&group->id);
    g_free(group);
}

static bool read_rows(const struct dataset *dataset, enum table_id table, hsize_t first,
                      hsize_t count, void *rows)
{
    scoped_hid in_file = H5Dget_space(dataset->id);
    scoped_hid in_memory = H5Screate_simple(1, &count, NULL);
    hid_t transfer = h5_transfer(table, count);
    return H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
           H5Dread(dataset->id, h5_row_type(table), in_memory, in_file, transfer, rows) >= 0;
}

bool group_read(struct group *group, enum table_id table, struct definitions *definitions)
{
    const GArray *kept = group->stashed ? group->stashed->definitions[table] : NULL;
    if (kept) {
        for (size_t i = 0; i < kept->len; i++)
            definitions_put(definitions, table, i, kept->data + i * schema[table].row_bytes);
        return true;
    }
    struct dataset dataset;
    h5_take_errors();
    bool ok = open_dataset(group, table, &dataset);
    size_t row_bytes = schema[table].row_bytes;
    g_autofree char *rows = ok ? g_malloc0_n(dataset.rows, row_bytes) : NULL;
    if (rows && !read_rows(&dataset, table, 0, dataset.rows, rows))
        ok = damaged(group, table, h5_error());
    if (ok && rows && group->stashed)
        stash_offer_rows(group->trace->stash, group->stashed, table, rows, dataset.rows);
    for (size_t i = 0; ok && i < dataset.rows; i++) {
        const char *row = rows + i * row_bytes;
        definitions_put(definitions, table, i, row);
        for (const struct column_schema *column = schema[table].columns; column->name; column++)
            if (column->type == COLUMN_TEXT)
                H5free_memory((void *)*column_text(column, row));
    }
    h5_release(&dataset.id);
    return ok;
}

bool group_read_ahead(struct group *group, enum table_id table)
{
    if (!group->stashed || !group->has_table[table])
        return true;
    struct definitions unused;
    definitions_init(&unused);
    bool ok = group_read(group, table, &unused);
    definitions_destroy(&unused);
    return ok;
}

size_t group_rows(const struct group *group, enum table_id table)
{
    return group->events[table].rows;
}

size_t group_batches(const struct group *group, enum table_id table)
{
    const struct dataset *dataset = &group->events[table];
    return (dataset->rows + dataset->batch_rows - 1) / dataset->batch_rows;
}

static void *make_room(struct batch *batch, size_t bytes)
{
    g_free(batch->stored);
    return batch->stored = g_malloc(batch->stored_bytes = bytes);
}

/* `*skipped_filters` is not 0 for a chunk that HDF5 stored with less than both filters. */
static bool fetch_stream(const struct dataset *dataset, hsize_t first, struct batch *batch,
                         uint32_t *skipped_filters)
{
    hsize_t bytes = 0;
    if (H5Dget_chunk_storage_size(dataset->id, &first, &bytes) < 0 || bytes == 0 ||
        bytes > deflate_bound(dataset->batch_rows * batch->row_bytes))
        return false;
    void *stream = make_room(batch, bytes);
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk2(dataset->id, H5P_DEFAULT, &first, skipped_filters, stream,
                          &batch->stored_bytes) >= 0;
#else
    return H5Dread_chunk(dataset->id, H5P_DEFAULT, &first, skipped_filters, stream) >= 0;
#endif
}

static bool read_batch(struct group *group, enum table_id table, size_t index, struct batch *batch)
{
    const struct dataset *dataset = &group->events[table];
    h5_take_errors();
    hsize_t first = index * dataset->batch_rows;
    batch->rows = MIN(dataset->batch_rows, dataset->rows - first);
    batch->row_bytes = schema[table].row_bytes;

    uint32_t skipped_filters = 0;
    if (dataset->is_as_written && !fetch_stream(dataset, first, batch, &skipped_filters))
        return damaged(group, table, "a chunk is missing or unreadable");
    batch->is_deflated = dataset->is_as_written && !skipped_filters;
    batch->stride = batch->is_deflated ? dataset->batch_rows : batch->rows;
    return batch->is_deflated ||
           read_rows(dataset, table, first, batch->rows,
                     make_room(batch, batch->rows * batch->row_bytes)) ||
           damaged(group, table, h5_error());
}

bool group_fetch(struct group *group, enum table_id table, size_t index, struct batch *batch)
{
    if (is_stashed(group, table))
        stash_fetch(group->stashed, table, index, batch);
    else if (!read_batch(group, table, index, batch))
        return false;
    else if (group->stashed)
        stash_offer(group->trace->stash, group->stashed, table, index, group_batches(group, table),
                    batch);
    return true;
}
