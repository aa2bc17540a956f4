#include "merge/options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "common/progress.h"
#include "spool/directory.h"

static const char usage[] =
    "Usage: kprof-merge [OPTION]... [run.h5]\n"
    "Summarise a kprof trace across its ranks. A job that was killed or is still\n"
    "running is first recovered from the spool beside the file.\n"
    "\n"
    "  -f, --format FORMAT  md (the default), csv or json\n"
    "  -o, --output FILE    write to FILE, in the format that its ending names\n"
    "  -t, --table NAME     only this table; may be repeated. CSV holds one table,\n"
    "                       by default summary\n"
    "  -n, --top N          the first N rows of each table; 0 for all. The default\n"
    "                       is 40 in Markdown, and all otherwise\n"
    "  -s, --sort COLUMN    a column as CSV names it, such as self_ns or imbalance\n"
    "  -r, --ranks LIST     only these ranks, such as 0-3,8,16-31:4\n"
    "      --name GLOB      only rows whose name matches, such as 'MPI_*'\n"
    "      --from TIME      leave out what came before, such as 1.5s or 200ms\n"
    "      --to TIME        leave out what came after; both count from the start\n"
    "      --capture N      only that stretch of recording; see the captures table\n"
    "  -u, --unit UNIT      give all times in ns, us, ms or s\n"
    "      --separator C    between CSV fields: one character, or tab\n"
    "      --comments       start CSV with # lines on the run, its notes and its GPUs\n"
    "  -h, --help\n"
    "      --version\n";

enum {
    OPTION_NAME = 256,
    OPTION_FROM,
    OPTION_TO,
    OPTION_CAPTURE,
    OPTION_SEPARATOR,
    OPTION_COMMENTS,
    OPTION_VERSION,
};

static const struct option long_options[] = {
    {"format", required_argument, NULL, 'f'},
    {"output", required_argument, NULL, 'o'},
    {"table", required_argument, NULL, 't'},
    {"top", required_argument, NULL, 'n'},
    {"sort", required_argument, NULL, 's'},
    {"ranks", required_argument, NULL, 'r'},
    {"name", required_argument, NULL, OPTION_NAME},
    {"from", required_argument, NULL, OPTION_FROM},
    {"to", required_argument, NULL, OPTION_TO},
    {"capture", required_argument, NULL, OPTION_CAPTURE},
    {"unit", required_argument, NULL, 'u'},
    {"separator", required_argument, NULL, OPTION_SEPARATOR},
    {"comments", no_argument, NULL, OPTION_COMMENTS},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, OPTION_VERSION},
    {0},
};

#define FORMAT_NAMES "md, csv or json"
#define TOP_UNSET SIZE_MAX

static const struct format formats[] = {
    {"md", render_markdown, false, 40},
    {"csv", render_csv, true, 0},
    {"json", render_json, false, 0},
};

static const struct format *format_named(const char *name)
{
    if (!g_ascii_strcasecmp(name, "markdown") || !g_ascii_strcasecmp(name, "txt"))
        name = "md";
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (!g_ascii_strcasecmp(name, formats[i].name))
            return &formats[i];
    return NULL;
}

static char *table_names(void)
{
    GString *names = g_string_new(NULL);
    for (const struct report_table *const *table = report_tables; *table; table++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*table)->spec.name);
    return g_string_free(names, false);
}

static void add_table(struct options *options, const struct report_table *table)
{
    if (!g_ptr_array_find(options->tables, table, NULL))
        g_ptr_array_add(options->tables, (void *)table);
}

static bool choose_table(struct options *options, const char *name)
{
    for (const struct report_table *const *table = report_tables; *table; table++)
        if (!g_ascii_strcasecmp(name, (*table)->spec.name)) {
            add_table(options, *table);
            return true;
        }
    g_autofree char *names = table_names();
    return FAIL("there is no table \"%s\"; the tables are %s", name, names);
}

static bool choose_separator(struct options *options, const char *text)
{
    if (!g_ascii_strcasecmp(text, "tab") || !strcmp(text, "\\t"))
        text = "\t";
    options->render.separator = *text;
    return (strlen(text) == 1 && (g_ascii_ispunct(*text) || strchr(" \t", *text)) &&
            !strchr("\"'", *text)) ||
           FAIL("--separator takes tab, a space, or one punctuation mark other than a quote");
}

static bool choose_top(struct options *options, const char *text)
{
    guint64 top;
    if (!g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, &top, NULL))
        return FAIL("--top takes a number of rows, or 0 for all, not \"%s\"", text);
    options->arrangement.top = top;
    return true;
}

static bool take_option(struct options *options, int option, const char *value)
{
    switch (option) {
    case 'f':
        return (options->format = format_named(value)) ||
               FAIL("there is no format \"%s\"; use " FORMAT_NAMES, value);
    case 'o':
        options->output = strcmp(value, "-") != 0 ? value : NULL;
        return true;
    case 't':
        return choose_table(options, value);
    case 'n':
        return choose_top(options, value);
    case 's':
        options->arrangement.sort_by = value;
        return true;
    case 'r':
        options->ranks = value;
        return true;
    case OPTION_NAME:
        options->arrangement.pattern = value;
        return true;
    case OPTION_FROM:
        return selection_parse_time(value, &options->selection.from_ns);
    case OPTION_TO:
        return selection_parse_time(value, &options->selection.to_ns);
    case OPTION_CAPTURE:
        return g_ascii_string_to_unsigned(value, 10, 1, G_MAXUINT32, &options->selection.capture,
                                          NULL) ||
               FAIL("--capture takes a number from 1, not \"%s\"", value);
    case 'u':
        return (options->render.unit = time_unit_named(value)) ||
               FAIL("--unit takes ns, us, ms or s, not \"%s\"", value);
    case OPTION_SEPARATOR:
        return choose_separator(options, value);
    case OPTION_COMMENTS:
        options->render.has_comments = true;
        return true;
    case 'h':
        printf("%s\nTables: %s\n", usage, table_names());
        exit(EXIT_SUCCESS);
    case OPTION_VERSION:
        puts("kprof-merge " KPROF_VERSION);
        exit(EXIT_SUCCESS);
    default:
        return false; /* getopt has said why */
    }
}

static bool settle_format(struct options *options)
{
    if (options->format)
        return true;
    const char *dot = options->output ? strrchr(options->output, '.') : ".md";
    options->format = dot ? format_named(dot + 1) : NULL;
    return options->format ||
           FAIL("the ending of %s names no format; use " FORMAT_NAMES ", or --format",
                options->output);
}

static bool settle_tables(struct options *options)
{
    GPtrArray *tables = options->tables;
    if (options->format->holds_one_table && tables->len > 1)
        return FAIL("%s holds one table, so give --table once", options->format->name);
    if (tables->len == 0 && options->format->holds_one_table)
        add_table(options, &summary_table);
    else if (tables->len == 0)
        for (const struct report_table *const *table = report_tables; *table; table++)
            if (!(*table)->spec.is_on_request)
                add_table(options, *table);
    if (options->format->holds_one_table && options->render.has_comments) {
        void *asked_for = g_ptr_array_steal_index(tables, 0);
        add_table(options, &run_table);
        add_table(options, &notes_table);
        add_table(options, &devices_table);
        g_ptr_array_add(tables, asked_for);
    }
    if (tables->pdata[0] != &missing_table)
        g_ptr_array_insert(tables, 0, (void *)&missing_table);
    return true;
}

static bool check_sort_column(const struct options *options)
{
    const char *name = options->arrangement.sort_by;
    const struct report_table *main_table = options->tables->pdata[options->tables->len - 1];
    for (size_t i = 0; name && i < options->tables->len; i++) {
        const struct report_table *table = options->tables->pdata[i];
        if (table_column(&table->spec, name) < 0 || (i == 0 && table != main_table))
            continue;
        return !table->spec.is_streamed || options->arrangement.top ||
               FAIL("%s is too long to sort whole; add --top", table->spec.name);
    }
    if (g_ptr_array_find(options->tables, &summary_table, NULL))
        main_table = &summary_table;
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct column *column = main_table->spec.columns; column->name; column++)
        g_string_append_printf(names, " %s", column->name);
    return !name || FAIL("there is no column \"%s\" to sort by; %s has%s", name,
                         main_table->spec.name, names->str);
}

/* Completing "run.h5" in a shell gives "run.h5.spool/" when the job was killed. */
static const char *without_spool_suffix(char *path)
{
    char *suffix = g_strrstr(path, SPOOL_SUFFIX);
    if (suffix && (!strcmp(suffix, SPOOL_SUFFIX) || !strcmp(suffix, SPOOL_SUFFIX "/")))
        *suffix = '\0';
    return path;
}

bool options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){
        .tables = g_ptr_array_new(),
        .selection = WHOLE_RUN,
        .arrangement.top = TOP_UNSET,
        .render.separator = ',',
    };
    for (int option;
         (option = getopt_long(argc, argv, "f:o:t:n:s:r:u:h", long_options, NULL)) != -1;)
        if (!take_option(options, option, optarg))
            return false;
    if (argc - optind > 1)
        return FAIL("give one trace, not %d; see --help", argc - optind);
    options->input = optind < argc ? without_spool_suffix(argv[optind]) : "run.h5";
    if (options->selection.from_ns >= options->selection.to_ns)
        return FAIL("--from must come before --to");
    if (!settle_format(options) || !settle_tables(options))
        return false;
    options->top_is_given = options->arrangement.top != TOP_UNSET;
    if (!options->top_is_given)
        options->arrangement.top = options->format->default_top;
    return check_sort_column(options);
}
