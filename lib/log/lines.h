/* Gets printed lines to the console and the log files, behind the caller's back unless told not to.
 */
#pragma once

#include <kprof.h>
#include <stddef.h>

enum {
    MAX_LINE_BYTES = 65536
};

struct logger {
    kprof_logger public;
    unsigned printed_levels, traced_levels;
    const char *name;
    struct logger *next;

    /* The writer's own */
    int fd;      /* -1 until it is opened, and if that fails */
    int fd_rank; /* the rank that it was opened as */
};

#define NEVER_OPENED (-2)

/* Each line of `text` gets its own head, and no other text comes between them. */
void lines_add(struct logger *logger, enum kprof_level level, const char *text, size_t length);

void lines_flush(void);
