/* The file as a whole; group.c reads its ranks. */
#include "store/trace.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intlist.h"
#include "common/progress.h"
#include "store/h5.h"

static bool read_attribute(hid_t file, const char *name, hid_t type, void *value)
{
    scoped_hid attribute = H5Aopen(file, name, H5P_DEFAULT);
    scoped_hid space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
}

/* The format comes first: a later one may differ in all else. */
static enum label_status read_label(hid_t file, struct trace_label *label)
{
    *label = (struct trace_label){0};
    if (H5Aexists(file, ATTRIBUTE_FORMAT) == 0)
        return LABEL_FOREIGN;
    char *run_id = NULL;
    if (!read_attribute(file, ATTRIBUTE_FORMAT, H5T_NATIVE_INT, &label->format) ||
        !read_attribute(file, ATTRIBUTE_RANKS, H5T_NATIVE_INT, &label->ranks) ||
        !read_attribute(file, ATTRIBUTE_START, H5T_NATIVE_INT64, &label->start_unix_ns) ||
        !read_attribute(file, ATTRIBUTE_RUN, h5_text_type(), &run_id))
        return LABEL_UNREADABLE;
    g_strlcpy(label->run_id, run_id ? run_id : "", sizeof label->run_id);
    H5free_memory(run_id);
    return label->format > 0 && label->ranks > 0 && label->ranks <= MAX_RANKS ? LABEL_READ
                                                                              : LABEL_UNREADABLE;
}

enum label_status trace_read_label(const char *path, struct trace_label *label)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return LABEL_UNREADABLE;
    scoped_hid access = h5_access();
    scoped_hid file = H5Fopen(path, H5F_ACC_RDONLY, access);
    return file < 0 ? LABEL_UNREADABLE : read_label(file, label);
}

static bool open_file(struct trace *trace)
{
    const char *path = trace->path;
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return FAIL("cannot read %s: %m", path);
    if (!S_ISREG(status.st_mode))
        return FAIL("%s is %s, not a trace file", path,
                    S_ISDIR(status.st_mode) ? "a directory" : "a pipe or device");
    if (status.st_size == 0)
        return FAIL("%s is empty", path);
    trace->file_bytes = (size_t)status.st_size;

    scoped_hid properties = h5_access();
    trace->file = H5Fopen(path, H5F_ACC_RDONLY, properties);
    if (trace->file >= 0)
        return true;
    if (H5Fis_hdf5(path) == 0)
        return FAIL("%s is not an HDF5 file", path);
    if (h5_error_is_truncation() || status.st_size < 512)
        return FAIL("%s is cut off after %zu bytes; was it copied whole?", path, trace->file_bytes);
    return FAIL("%s is damaged: %s", path, h5_error());
}

static bool check_label(struct trace *trace)
{
    enum label_status status = read_label(trace->file, &trace->label);
    if (status == LABEL_FOREIGN)
        return FAIL("%s is an HDF5 file, but not a kprof trace", trace->path);
    if (trace->label.format > FORMAT_VERSION)
        return FAIL("%s has format %d, and this kprof reads up to %d; use a newer kprof",
                    trace->path, trace->label.format, FORMAT_VERSION);
    return status == LABEL_READ ||
           FAIL("%s is damaged: its root attributes: %s", trace->path, h5_error());
}

static herr_t add_rank(hid_t group, const char *name, const H5L_info_t *link, void *data)
{
    (void)group;
    (void)link;
    struct trace *trace = data;
    guint64 rank;
    if (!g_ascii_string_to_unsigned(name, 10, 0, (guint64)trace->label.ranks - 1, &rank, NULL))
        return -1;
    g_array_append_vals(trace->ranks, &(int){(int)rank}, 1);
    return 0;
}

static bool list_ranks(struct trace *trace)
{
    if (H5Literate_by_name(trace->file, "ranks", H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_rank,
                           trace, H5P_DEFAULT) < 0)
        return FAIL("%s is damaged: /ranks does not list ranks of a job of %d", trace->path,
                    trace->label.ranks);
    g_array_sort(trace->ranks, int_compare);
    return true;
}

struct trace *trace_open(const char *path)
{
    struct trace *trace = g_new(struct trace, 1);
    *trace =
        (struct trace){.path = path, .file = -1, .ranks = g_array_new(false, false, sizeof(int))};
    if (open_file(trace) && check_label(trace) && list_ranks(trace))
        return trace;
    trace_close(trace);
    return NULL;
}

void trace_close(struct trace *trace)
{
    h5_release(&trace->file);
    g_array_unref(trace->ranks);
    g_free(trace);
}

bool trace_damaged(const struct trace *trace, int rank, enum table_id table, const char *how)
{
    return FAIL("%s is damaged: /ranks/%d/%s: %s", trace->path, rank, schema[table].name, how);
}

bool trace_has_table(const struct trace *trace, int rank, enum table_id table)
{
    g_autofree char *name = g_strdup_printf("ranks/%d/%s", rank, schema[table].name);
    return H5Lexists(trace->file, name, H5P_DEFAULT) > 0;
}
