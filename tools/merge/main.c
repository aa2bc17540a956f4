/* kprof-merge: from a trace to a report. */
#include <stdlib.h>

#include "common/progress.h"
#include "merge/options.h"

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
        if (source != &missing_table &&
            (tables->len == 1 || !options->printing.format->holds_one_table))
            table_arrange(table, &options->printing.arrangement);
        if (table->has_failed)
            break;
    }
    progress_clear();
    return tables;
}

static bool write_report(const struct options *options, struct report *report)
{
    const struct printing *printing = &options->printing;
    report->pattern = printing->arrangement.pattern;
    report->is_by_host = options->is_by_host;
    report->top = printing->top_is_given ? printing->arrangement.top : 0;
    g_autoptr(GPtrArray) tables = make_tables(options, report);
    const struct table *first = tables->pdata[0];
    if (printing->format->holds_one_table && tables->len > 1 && !first->has_failed)
        announce_missing(first);
    return print_tables(printing, tables);
}

static bool merge(const struct options *options)
{
    struct report report;
    if (!input_open(&report, &options->input, options->path, options->printing.output))
        return false;
    bool ok = write_report(options, &report);
    input_close(&report);
    return ok;
}

int main(int argc, char **argv)
{
    struct options options;
    int status = !options_parse(&options, argc, argv) ? EXIT_USAGE
                 : merge(&options)                    ? EXIT_SUCCESS
                                                      : EXIT_FAILURE;
    g_ptr_array_unref(options.tables);
    return status;
}
