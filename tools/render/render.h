/* The output formats. Each renders any table, and keeps text from being taken for anything else. */
#pragma once

#include <stdio.h>

#include "common/table.h"

struct time_unit {
    const char *name;
    int digits; /* the unit is 10^digits ns */
};

/* Returns NULL for a name that is no unit. */
const struct time_unit *time_unit_named(const char *name);

struct render_options {
    const char *title;
    const struct time_unit *unit; /* NULL: what suits each value for people, and ns for programs */
    char separator;
    bool has_comments;           /* CSV starts with the tables before the last, as comment lines */
    bool top_is_given;           /* so a page may not cut a table for its size */
    const struct survey *survey; /* what HTML shows beside the tables; may be NULL */
};

typedef void renderer(FILE *out, const GPtrArray *tables, const struct render_options *options);

renderer render_markdown, render_csv, render_json;
