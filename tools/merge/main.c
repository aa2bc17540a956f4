/* kprof-merge: from a trace to a report. */
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/progress.h"
#include "merge/options.h"
#include "render/output.h"
#include "store/publish.h"

enum {
    EXIT_USAGE = 2
};

static bool is_same_file(const char *first, const char *second)
{
    struct stat a;
    struct stat b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static struct profile *analyse(struct options *options)
{
    struct trace *trace = trace_open(options->input);
    if (!trace)
        return NULL;
    g_autofree bool *ranks =
        options->ranks ? selection_parse_ranks(options->ranks, trace->label.ranks) : NULL;
    struct selection selection = options->selection;
    selection.ranks = ranks;
    struct profile *profile = ranks || !options->ranks ? profile_build(trace, &selection) : NULL;
    trace_close(trace);
    return profile;
}

static GPtrArray *make_tables(const struct options *options, const struct profile *profile)
{
    GPtrArray *tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    for (size_t i = 0; i < options->tables->len; i++) {
        const struct report_table *source = options->tables->pdata[i];
        struct table *table = table_new(&source->spec);
        source->fill(table, profile);
        /* What is missing is never cut. */
        if (source != &missing_table)
            table_arrange(table, &options->arrangement);
        g_ptr_array_add(tables, table);
    }
    return tables;
}

/* For a format that has no room to say it. */
static void announce_missing(const struct table *missing)
{
    for (size_t i = 0; i < missing->rows->len; i++) {
        const struct cell *cells = ((const struct row *)missing->rows->pdata[i])->cells;
        if (cells[1].is_set)
            message("missing on ranks %.200s: %" G_GINT64_FORMAT " %s", cells[0].text,
                    cells[1].integer, cells[2].text);
        else
            message("missing on ranks %.200s: %s", cells[0].text, cells[2].text);
    }
}

static bool merge(struct options *options)
{
    if (!publish_spool(options->input, NULL))
        return false;
    if (options->output && is_same_file(options->input, options->output))
        return FAIL("the report would overwrite the trace %s", options->input);
    struct profile *profile = analyse(options);
    if (!profile)
        return false;
    g_autoptr(GPtrArray) tables = make_tables(options, profile);
    profile_free(profile);

    if (options->format->holds_one_table && tables->len > 1)
        announce_missing(tables->pdata[0]);
    struct output output;
    if (!output_open(&output, options->output))
        return false;
    options->format->render(output.stream, tables, &options->render);
    return output_finish(&output);
}

int main(int argc, char **argv)
{
    message_prefix = argv[0] = "kprof-merge";
    /* For globs over UTF-8 names. Numbers stay in the C locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGXFSZ, SIG_IGN);
    struct options options;
    int status = !options_parse(&options, argc, argv) ? EXIT_USAGE
                 : merge(&options)                    ? EXIT_SUCCESS
                                                      : EXIT_FAILURE;
    g_ptr_array_unref(options.tables);
    return status;
}
