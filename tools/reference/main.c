/* Prints the tables of the reference pages from the lists that the code itself uses. */
#include <stdio.h>
#include <string.h>

#include "base/settings.h"
#include "hdf5_schema/schema.h"

static void print_settings(void)
{
    puts("| Variable | `kprof-run` option | Default | Meaning |\n|---|---|---|---|");
    for (const struct setting *s = setting_table; s->name; s++)
        printf("| `%s` | `--%s %s` | %s | %s |\n", s->name, s->option, s->type->placeholder,
               s->default_value, s->help);
}

static void print_columns(const struct column_schema *column, size_t from, size_t to)
{
    static const char *const types[] = {
        [COLUMN_U16] = "uint16", [COLUMN_U32] = "uint32",     [COLUMN_U64] = "uint64",
        [COLUMN_I32] = "int32",  [COLUMN_I64] = "int64",      [COLUMN_F64] = "float64",
        [COLUMN_TEXT] = "text",  [COLUMN_CHARS] = "72 bytes",
    };
    for (bool is_first = true; column->name; column++) {
        if (column->offset < from || column->offset >= to)
            continue;
        if (is_first)
            puts("\n| Column | Type | Meaning |\n|---|---|---|");
        is_first = false;
        printf("| `%s` | %s | %s |\n", column->name, types[column->type], column->meaning);
    }
}

#define PRINT_FLAG(name, value, meaning) printf("| %d | `%s` | %s |\n", value, #name, meaning);

static void print_format(void)
{
    puts("### Columns of every event table");
    print_columns(schema[0].columns, 0, sizeof(struct event));
    puts("\n| Flag | Name | Meaning |\n|---|---|---|");
    EVENT_FLAGS(PRINT_FLAG)
    for (int table = 0; table < TABLE_COUNT; table++) {
        bool is_event = table < EVENT_TABLE_COUNT;
        printf("\n### `%s`\n\n%s.%s\n", schema[table].name, schema[table].purpose,
               is_event ? " An event table." : "");
        print_columns(schema[table].columns, is_event ? sizeof(struct event) : 0, SIZE_MAX);
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "settings")) {
        print_settings();
    } else if (argc == 2 && !strcmp(argv[1], "format")) {
        print_format();
    } else {
        fputs("Usage: kprof-reference settings|format\n", stderr);
        return 2;
    }
    return 0;
}
