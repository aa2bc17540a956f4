/* kprof-merge's command line. */
#pragma once

#include "analysis/report.h"
#include "render/render.h"

struct format {
    const char *name;
    renderer *render;
    bool holds_one_table;
    size_t default_top;
};

struct options {
    const char *input;
    const char *output; /* NULL for standard output */
    const char *ranks;
    const struct format *format;
    GPtrArray *tables; /* const struct report_table, `missing` first */
    struct selection selection;
    struct arrangement arrangement;
    bool top_is_given;
    struct render_options render;
};

/* Exits after --help or --version. False after reporting a mistake. */
bool options_parse(struct options *options, int argc, char **argv);
