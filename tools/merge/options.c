#include "merge/options.h"

#include "common/progress.h"

static const char usage[] =
    "Usage: kprof-merge [OPTION]... [run.h5]\n"
    "Summarise a kprof trace across its ranks. A job that was killed or is still\n"
    "running is first recovered from the spool beside the file.\n";

/* Each starts with its spec. */
#define REPORT_SPECS ((const struct table_spec *const *)report_tables)

static void add_table(struct options *options, const struct report_table *table)
{
    if (!g_ptr_array_find(options->tables, table, NULL))
        g_ptr_array_add(options->tables, (void *)table);
}

static bool take_table(void *options, const char *name)
{
    int index = table_named(REPORT_SPECS, name);
    if (index >= 0)
        add_table(options, report_tables[index]);
    return index >= 0;
}

static bool take_comments(void *options, const char *value G_GNUC_UNUSED)
{
    ((struct options *)options)->printing.render.has_comments = true;
    return true;
}

static bool take_grouping(void *options, const char *name)
{
    ((struct options *)options)->is_by_host = !g_ascii_strcasecmp(name, "host");
    return !g_ascii_strcasecmp(name, "host") || !g_ascii_strcasecmp(name, "rank") ||
           FAIL("--group-by takes rank or host, not \"%s\"", name);
}

static const struct command_option own_options[] = {
    {"table", 't', "NAME",
     "only this table; may be repeated. CSV holds one table,\n"
     "by default summary",
     take_table},
    {"comments", 0, NULL, "start CSV with # lines on the run, its notes and its GPUs",
     take_comments},
    {"group-by", 0, "WHAT",
     "rank (the default), or host: name hosts in place of\n"
     "ranks in waits, critical-path and matrix",
     take_grouping},
    {0},
};

static bool settle_tables(struct options *options)
{
    GPtrArray *tables = options->tables;
    if (options->printing.format->holds_one_table && tables->len > 1)
        return FAIL("%s holds one table, so give --table once", options->printing.format->name);
    if (tables->len == 0 && options->printing.format->holds_one_table)
        add_table(options, &summary_table);
    else if (tables->len == 0)
        for (const struct report_table *const *table = report_tables; *table; table++)
            if (!(*table)->spec.is_on_request)
                add_table(options, *table);
    if (options->printing.format->holds_one_table && options->printing.render.has_comments) {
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
    const char *name = options->printing.arrangement.sort_by;
    const struct report_table *main_table = options->tables->pdata[options->tables->len - 1];
    for (size_t i = 0; name && i < options->tables->len; i++) {
        const struct report_table *table = options->tables->pdata[i];
        if (table_column(&table->spec, name) < 0 || (i == 0 && table != main_table))
            continue;
        return !table->spec.is_streamed || options->printing.arrangement.top ||
               FAIL("%s is too long to sort whole; add --top", table->spec.name);
    }
    if (g_ptr_array_find(options->tables, &summary_table, NULL))
        main_table = &summary_table;
    return !name || printing_refuse_sort(&options->printing, &main_table->spec);
}

bool options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){
        .input = WHOLE_INPUT,
        .printing = PRINTING_TITLED("kprof report"),
        .tables = g_ptr_array_new(),
    };
    const struct option_group groups[] = {
        {printing_options, &options->printing},
        {own_options, options},
        {input_options, &options->input},
        {0},
    };
    g_autofree char *epilogue = tables_help(REPORT_SPECS);
    int first =
        command_start(&(struct command){"kprof-merge", usage, groups, epilogue}, argc, argv);
    return first >= 0 && (options->path = input_only_path(first, argc, argv)) &&
           input_settle(&options->input) && printing_settle(&options->printing) &&
           settle_tables(options) && check_sort_column(options);
}
