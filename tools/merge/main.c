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

/* Last first, since making a table may find something missing. */
static GPtrArray *make_tables(const struct options *options, struct report *report)
{
    GPtrArray *tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    for (size_t i = options->tables->len; i-- > 0;) {
        const struct report_table *source = options->tables->pdata[i];
        struct table *table = table_new(&source->spec);
        g_ptr_array_insert(tables, 0, table);
        source->fill(table, report);
        /* What is missing is never cut, nor are the comments before a single table. */
        if (source != &missing_table && (tables->len == 1 || !options->format->holds_one_table))
            table_arrange(table, &options->arrangement);
        if (table->has_failed)
            break;
    }
    progress_clear();
    return tables;
}

static bool any_failed(const GPtrArray *tables)
{
    for (size_t i = 0; i < tables->len; i++)
        if (((const struct table *)tables->pdata[i])->has_failed)
            return true;
    return false;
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

static bool write_report(const struct options *options, struct report *report)
{
    g_autoptr(GPtrArray) tables = make_tables(options, report);
    struct output output;
    if (any_failed(tables) || !output_open(&output, options->output))
        return false;
    if (options->format->holds_one_table && tables->len > 1)
        announce_missing(tables->pdata[0]);
    options->format->render(output.stream, tables, &options->render);
    if (!any_failed(tables))
        return output_finish(&output);
    output_abandon(&output);
    return false;
}

static bool analyse(const struct options *options, struct trace *trace)
{
    g_autofree bool *ranks =
        options->ranks ? selection_parse_ranks(options->ranks, trace->label.ranks) : NULL;
    struct report report = {
        .trace = trace,
        .selection = options->selection,
        .pattern = options->arrangement.pattern,
        .top = options->top_is_given ? options->arrangement.top : 0,
    };
    report.selection.ranks = ranks;
    if ((options->ranks && !ranks) || !(report.profile = profile_build(trace, &report.selection)))
        return false;
    bool ok = write_report(options, &report);
    report_destroy(&report);
    return ok;
}

static bool merge(const struct options *options)
{
    if (!publish_spool(options->input, NULL))
        return false;
    if (options->output && is_same_file(options->input, options->output))
        return FAIL("the report would overwrite the trace %s", options->input);
    struct trace *trace = trace_open(options->input);
    bool ok = trace && analyse(options, trace);
    g_clear_pointer(&trace, trace_close);
    return ok;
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
