/* kprof-export: from a trace to a timeline for other viewers. */
#include <stdlib.h>
#include <string.h>

#include "command/printing.h"
#include "common/progress.h"
#include "export/formats.h"

#define FORMAT_NAMES "json, json.gz or otf2"

static const char usage[] =
    "Usage: kprof-export [OPTION]... [run.h5] -o FILE\n"
    "Write a kprof trace as a timeline for other viewers. A job that was killed or\n"
    "is still running is first recovered from the spool beside the file.\n";

static const char epilogue[] =
    "FILE.json and FILE.json.gz are Trace Event JSON, for Perfetto and chrome://tracing.\n"
    "FILE.otf2 is an OTF2 archive, for Vampir, Scalasca and ViTE.\n";

struct options {
    struct input input;
    const char *output;
    exporter *format;
};

static exporter *exporter_named(const char *name)
{
    static const struct {
        const char *name;
        exporter *export;
    } formats[] = {{"json", export_json},
                   {"json.gz", export_gzipped_json},
                   {"gz", export_gzipped_json},
                   {"otf2", export_otf2}};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (!g_ascii_strcasecmp(name, formats[i].name))
            return formats[i].export;
    return NULL;
}

static bool take_format(void *options, const char *name)
{
    return (((struct options *)options)->format = exporter_named(name)) ||
           FAIL("there is no format \"%s\"; use " FORMAT_NAMES, name);
}

static bool take_output(void *options, const char *path)
{
    ((struct options *)options)->output = path;
    return true;
}

static const struct command_option own_options[] = {
    {"output", 'o', "FILE",
     "write to FILE, in the format that its ending names;\n"
     "- is standard output",
     take_output},
    {"format", 'f', "FORMAT", FORMAT_NAMES, take_format},
    {0},
};

static bool settle_output(struct options *options)
{
    if (!options->output)
        return FAIL("say where to write, such as -o run.json.gz or -o trace.otf2");
    if (!strcmp(options->output, "-"))
        options->output = NULL;
    const char *dot = options->output ? strrchr(options->output, '.') : ".json";
    if (!options->format && dot)
        options->format = exporter_named(dot + 1);
    if (!options->format)
        return FAIL("the ending of %s names no format; use " FORMAT_NAMES ", or --format",
                    options->output);
    return options->format != export_otf2 || check_otf2_output(options->output);
}

static bool export(const struct options *options, const char *path)
{
    struct job job;
    if (!job_open(&job, &options->input, path, options->output))
        return false;
    bool ok = options->format(&job, options->output);
    struct table *missing = job_missing(&job);
    if (ok)
        announce_missing(missing);
    table_free(missing);
    job_close(&job);
    return ok;
}

int main(int argc, char **argv)
{
    struct options options = {.input = WHOLE_INPUT};
    const struct option_group groups[] = {
        {own_options, &options}, {input_options, &options.input}, {0}};
    int first =
        command_start(&(struct command){"kprof-export", usage, groups, epilogue}, argc, argv);
    const char *path = first < 0 ? NULL : input_only_path(first, argc, argv);
    if (!path || !input_settle(&options.input) || !settle_output(&options))
        return EXIT_USAGE;
    return export(&options, path) ? EXIT_SUCCESS : EXIT_FAILURE;
}
