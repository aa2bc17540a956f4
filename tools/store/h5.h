/* What the writer and the reader share about HDF5: types, names and errors. */
#pragma once

#include <hdf5.h>
#include <stdbool.h>

#include "hdf5_schema/schema.h"

#define ATTRIBUTE_FORMAT "kprof_format"
#define ATTRIBUTE_VERSION "kprof_version"
#define ATTRIBUTE_RUN "run_id"
#define ATTRIBUTE_START "start_unix_ns"
#define ATTRIBUTE_RANKS "ranks"
#define ATTRIBUTE_PART "part"
#define ATTRIBUTE_PART_STATE "part_state"
#define ATTRIBUTE_PART_END "part_end_unix_ns"

static inline void h5_release(const hid_t *id)
{
    if (*id >= 0)
        H5Idec_ref(*id);
}

/* An HDF5 object of any kind that is closed when its block ends. */
#define scoped_hid __attribute__((cleanup(h5_release))) hid_t

/* The properties to open or create a file with. Also takes over HDF5's error reporting. */
hid_t h5_access(void);

/* The same for another thread: HDF5 keeps that choice for each. */
void h5_take_errors(void);

/* Quietly opens a regular file for reading; negative on failure. */
hid_t h5_open(const char *path);

/* Of a single value. */
bool h5_read_attribute(hid_t file, const char *name, hid_t type, void *value);

hid_t h5_text_type(void);

/* A table's row as it lies in memory and, but for text, in the file. Never closed. */
hid_t h5_row_type(enum table_id table);

/* The properties to read or write that many rows with. Never closed. */
hid_t h5_transfer(enum table_id table, hsize_t rows);

/* HDF5's innermost words on the first failure since h5_access. */
const char *h5_error(void);
bool h5_error_is_truncation(void);
