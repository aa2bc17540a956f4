/* The environment variables that users set. One table drives parsing, help and the reference. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum channel {
    CHANNEL_MPI = 1,
    CHANNEL_RANGE = 2,
    CHANNEL_NVTX = 4,
    CHANNEL_CUDA = 8,
    CHANNEL_ALL = 15,
};

/* A list of words, such as ASYNC_TRACE's. */
struct words {
    unsigned channels;
    char names[512]; /* the words that are no channel, each followed by a space */
};

struct settings {
    struct words trace;
    char output_dir[PATH_MAX];
    char file[PATH_MAX];
    uint64_t max_buffer_bytes;
    char run_id[PATH_MAX];
    char kernels[PATH_MAX];
};

struct value_type {
    const char *placeholder;
    const char *accepted;
    /* Leaves `field` alone if the text is not acceptable. */
    bool (*parse)(const char *text, void *field);
};

struct setting {
    const char *name;   /* NULL ends the table */
    const char *option; /* of kprof-run */
    const struct value_type *type;
    size_t offset;
    const char *default_value;
    const char *help;
};

extern const struct setting setting_table[];
#define CHANNELS_SETTING (&setting_table[0])

/* Returns whether `text` is acceptable. Empty text changes nothing. */
bool setting_apply(const struct setting *setting, const char *text, struct settings *settings);

/* Reads the environment. A bad value leaves the default. With `complain`, each bad value and each
 * unknown ASYNC_TRACE_* name gets a line on standard error. */
void settings_load(struct settings *settings, bool complain);

/* "NAME=value NAME=value" for the settings that are set. The caller frees it. */
char *settings_describe(void);

/* The output file's path; a relative one starts from `directory`. */
void settings_output_path(const struct settings *settings, const char *directory,
                          char path[PATH_MAX]);
