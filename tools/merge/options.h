/* kprof-merge's command line. */
#pragma once

#include "command/input.h"
#include "command/printing.h"

struct options {
    const char *path;
    struct input input;
    struct printing printing;
    bool is_by_host;
    GPtrArray *tables; /* const struct report_table, `missing` first */
};

/* Exits after --help or --version. False after reporting a mistake. */
bool options_parse(struct options *options, int argc, char **argv);
