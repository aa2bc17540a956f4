#include "store/convert.h"

#include <unistd.h>

#include "common/progress.h"
#include "spool/chunk.h"
#include "spool/deflate.h"
#include "store/h5.h"
#include "store/trace.h"

#define NS_PER_DAY (86400 * NS_PER_S)

struct converter {
    struct chunk chunk;
    GByteArray *stream;
};

static bool write_attribute(hid_t file, const char *name, hid_t type, const void *value)
{
    scoped_hid space = H5Screate(H5S_SCALAR);
    scoped_hid attribute = H5Acreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return attribute >= 0 && H5Awrite(attribute, type, value) >= 0;
}

static hid_t create_dataset(hid_t group, enum table_id table, hsize_t rows, hsize_t rows_per_chunk)
{
    scoped_hid space = H5Screate_simple(1, &rows, NULL);
    scoped_hid creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    if (rows_per_chunk && (H5Pset_chunk(creation, 1, &rows_per_chunk) < 0 ||
                           H5Pset_shuffle(creation) < 0 || H5Pset_deflate(creation, 1) < 0))
        return -1;
    return H5Dcreate2(group, schema[table].name, h5_row_type(table), space, H5P_DEFAULT, creation,
                      H5P_DEFAULT);
}

static bool write_definitions(hid_t group, enum table_id table, const GArray *rows)
{
    if (rows->len == 0)
        return true;
    scoped_hid dataset = create_dataset(group, table, rows->len, 0);
    return dataset >= 0 &&
           H5Dwrite(dataset, h5_row_type(table), H5S_ALL, H5S_ALL, H5P_DEFAULT, rows->data) >= 0;
}

static bool write_events(struct converter *converter, hid_t group, enum table_id table,
                         const struct recovery *recovery)
{
    const GArray *chunks = recovery->records.chunks[table];
    const GArray *tail = recovery->tail[table];
    hsize_t rows = chunks->len * chunk_rows(table) + tail->len;
    hsize_t capacity = MIN(rows, chunk_rows(table));
    if (rows == 0)
        return true;
    scoped_hid dataset = create_dataset(group, table, rows, capacity);
    GByteArray *stream = converter->stream;
    hsize_t first = 0;
    for (size_t i = 0; i < chunks->len; i++, first += capacity) {
        struct stored_chunk stored = g_array_index(chunks, struct stored_chunk, i);
        g_byte_array_set_size(stream, (unsigned)stored.bytes);
        if (pread(stored.fd, stream->data, stored.bytes, stored.offset) != (ssize_t)stored.bytes ||
            H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &first, stored.bytes, stream->data) < 0)
            return false;
    }
    g_byte_array_set_size(stream, (unsigned)deflate_bound(chunk_max_bytes()));
    for (size_t done = 0; done < tail->len; done += capacity, first += capacity) {
        chunk_begin(&converter->chunk, table, capacity, &recovery->header.timebase);
        chunk_add(&converter->chunk, tail->data + done * schema[table].row_bytes,
                  MIN(capacity, tail->len - done));
        size_t bytes = chunk_pack(&converter->chunk, stream->data);
        if (!bytes || H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &first, bytes, stream->data) < 0)
            return false;
    }
    return true;
}

static bool write_group(struct converter *converter, hid_t ranks, int rank,
                        const struct recovery *recovery)
{
    g_autofree char *name = g_strdup_printf("%d", rank);
    scoped_hid creation = H5Pcreate(H5P_GROUP_CREATE);
    /* Few enough links to list in the group itself, which saves it a heap and an index. */
    H5Pset_link_phase_change(creation, TABLE_COUNT, TABLE_COUNT);
    scoped_hid group = H5Gcreate2(ranks, name, H5P_DEFAULT, creation, H5P_DEFAULT);
    bool ok = group >= 0;
    for (int table = 0; ok && table < TABLE_COUNT; table++)
        ok = table < EVENT_TABLE_COUNT
                 ? write_events(converter, group, table, recovery)
                 : write_definitions(group, table, recovery->records.definitions.tables[table]);
    return ok;
}

static void account_for(struct conversion *result, const struct spooled_run *run, int rank,
                        const struct recovery *recovery)
{
    const struct process_row *process = recovery_process(recovery);
    result->ranks_written++;
    result->ranks = MAX(result->ranks, CLAMP(process->ranks, rank + 1, MAX_RANKS));
    result->started_mpi |= recovery->header.progress & PROGRESS_MPI_STARTED;
    result->sees_part_of_job |= recovery->header.sees_part_of_job;
    result->last_alive_unix_ns = MAX(result->last_alive_unix_ns, process_alive_unix_ns(process));
    int64_t started_ns = recovery->header.run_started_ns;
    if (started_ns <= 0 || started_ns < run->started_ns - NS_PER_DAY)
        return;
    result->started_ns = MIN(result->started_ns, started_ns);
    g_hash_table_add(run->starts, g_memdup2(&started_ns, sizeof started_ns));
}

static bool write_ranks(hid_t file, const char *path, const struct spooled_run *run,
                        enum recovery_mode mode, struct conversion *result)
{
    struct converter converter = {.stream = g_byte_array_new()};
    scoped_hid ranks = H5Gcreate2(file, "ranks", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = chunk_init(&converter.chunk) || FAIL("out of memory");
    for (size_t i = 0; ok && i < run->ranks->len; i++) {
        progress_show("writing the trace", (double)i / run->ranks->len);
        int rank = g_array_index(run->ranks, int, i);
        struct recovery recovery;
        ok = recovery_load(&recovery, run->dir, rank, mode);
        result->is_unreadable = !ok;
        result->all_are_over &= recovery.is_over;
        if (ok && recovery_process(&recovery)) {
            account_for(result, run, rank, &recovery);
            ok = write_group(&converter, ranks, rank, &recovery) ||
                 FAIL("cannot write %s: %s", path, h5_error());
        }
        recovery_destroy(&recovery);
    }
    chunk_destroy(&converter.chunk);
    g_byte_array_unref(converter.stream);
    return ok;
}

static bool write_root(hid_t file, const struct spooled_run *run, const struct conversion *result)
{
    return write_attribute(file, ATTRIBUTE_FORMAT, H5T_NATIVE_INT, &(int){FORMAT_VERSION}) &&
           write_attribute(file, ATTRIBUTE_VERSION, h5_text_type(),
                           &(const char *){KPROF_VERSION}) &&
           write_attribute(file, ATTRIBUTE_RUN, h5_text_type(), &run->name) &&
           write_attribute(file, ATTRIBUTE_START, H5T_NATIVE_INT64, &result->started_ns) &&
           write_attribute(file, ATTRIBUTE_RANKS, H5T_NATIVE_INT, &result->ranks);
}

bool convert_run(const struct spooled_run *run, const char *path, enum recovery_mode mode,
                 struct conversion *result)
{
    *result = (struct conversion){.all_are_over = true, .started_ns = run->started_ns};
    scoped_hid access = h5_access();
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    if (file < 0)
        return FAIL("cannot create %s: %s", path, h5_error());
    if (!write_ranks(file, path, run, mode, result)) {
        H5Fclose(file);
        return false;
    }
    bool has_root = write_root(file, run, result);
    return (H5Fclose(file) >= 0 && has_root) || FAIL("cannot write %s: %s", path, h5_error());
}
