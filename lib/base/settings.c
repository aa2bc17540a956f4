#include "base/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/files.h"
#include "base/message.h"

#define PREFIX "ASYNC_TRACE"

static bool parse_words(const char *text, void *field)
{
    static const struct {
        const char *word;
        unsigned channels;
    } known[] = {
        {"mpi", CHANNEL_MPI},
        {"range", CHANNEL_RANGE},
        {"nvtx", CHANNEL_NVTX},
        {"cuda", CHANNEL_CUDA},
        {"1", CHANNEL_ALL},
        {"all", CHANNEL_ALL},
        {"on", CHANNEL_ALL},
        {"true", CHANNEL_ALL},
        {"yes", CHANNEL_ALL},
        {"0", 0},
        {"off", 0},
        {"false", 0},
        {"no", 0},
    };
    struct words words = {0};
    char list[sizeof words.names - 1];
    if ((size_t)snprintf(list, sizeof list, "%s", text) >= sizeof list)
        return false;
    char *names = words.names;
    char *rest = list;
    for (const char *word; (word = strtok_r(rest, ",;: \t\r\n", &rest));) {
        size_t i = 0;
        while (i < COUNT_OF(known) && strcasecmp(word, known[i].word) != 0)
            i++;
        if (i < COUNT_OF(known))
            words.channels |= known[i].channels;
        else
            names = stpcpy(stpcpy(names, word), " ");
    }
    *(struct words *)field = words;
    return true;
}

/* Not strtod: that follows the application's locale, and takes "nan" and "0x10". */
static bool parse_size(const char *text, void *field)
{
    double value = 0;
    if (!isdigit((unsigned char)*text))
        return false;
    while (isdigit((unsigned char)*text))
        value = value * 10 + (*text++ - '0');
    bool has_fraction = *text == '.';
    if (has_fraction)
        for (double place = 10; isdigit((unsigned char)*++text);) {
            value += (*text - '0') / place;
            place *= 10;
        }
    text += strspn(text, " ");

    static const char units[] = "KMGT";
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
    if (unit) {
        value *= (double)(UINT64_C(1024) << 10 * (unit - units));
        text += tolower((unsigned char)text[1]) == 'i' ? 2 : 1;
    }
    if ((has_fraction && !unit) || (*text && strcasecmp(text, "B") != 0) || value > 0x1p40)
        return false;
    *(uint64_t *)field = (uint64_t)value;
    return true;
}

static bool parse_text(const char *text, void *field)
{
    path_format(field, "%s", text);
    return true;
}

/* A shell leaves the tilde alone in `-x NAME=~/dir`. */
static bool parse_path(const char *text, void *field)
{
    const char *home = getenv("HOME");
    if (home && text[0] == '~' && (text[1] == '/' || !text[1]))
        path_format(field, "%s%s", home, text + 1);
    else
        path_format(field, "%s", text);
    return true;
}

static const char *batch_job_id(void)
{
    static const char *const names[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (getenv(names[i]))
            return getenv(names[i]);
    return "nojob";
}

static bool parse_file_name(const char *text, void *field)
{
    char name[PATH_MAX];
    size_t length = 0;
    for (; *text && length < sizeof name; text++) {
        if (*text != '%')
            name[length++] = *text;
        else if (*++text == '%')
            name[length++] = '%';
        else if (*text == 'j')
            length += (size_t)snprintf(name + length, sizeof name - length, "%s", batch_job_id());
        else
            return false;
    }
    if (length == 0 || length >= sizeof name || name[length - 1] == '/')
        return false;
    name[length] = '\0';
    return parse_path(name, field);
}

static const struct value_type words_type = {"LIST", "words, at most 510 bytes in all",
                                             parse_words};
static const struct value_type size_type = {
    "SIZE", "bytes, or a size such as 64K, 10MB or 1GiB, up to 1TiB", parse_size};
static const struct value_type text_type = {"TEXT", "text shorter than 4096 bytes", parse_text};
static const struct value_type path_type = {"DIR", "a path shorter than 4096 bytes", parse_path};
static const struct value_type file_type = {"NAME", "a file name, in which % is followed by j or %",
                                            parse_file_name};

#define FIELD(name) offsetof(struct settings, name)

const struct setting setting_table[] = {
    {PREFIX, "channels", &words_type, FIELD(trace), "off",
     "What to record: any of mpi, range, nvtx and cuda; 1 for everything; 0 for nothing"},
    {PREFIX "_OUTPUT_DIR", "output-dir", &path_type, FIELD(output_dir), ".",
     "Where output goes, from the directory at start-up; created if missing"},
    {PREFIX "_FILE", "file", &file_type, FIELD(file), "run.h5",
     "The trace's file name; %j is the batch job's id"},
    {PREFIX "_MAX_BUFFER", "max-buffer", &size_type, FIELD(max_buffer_bytes), "10MiB",
     "Event memory per rank; a value below the working minimum is raised to it"},
    {PREFIX "_RUN_ID", "run-id", &text_type, FIELD(run_id), "",
     "Text that all ranks of one run share, for launchers that give no id"},
    {PREFIX "_KERNELS", "kernels", &text_type, FIELD(kernels), "",
     "Keep only the kernels that match these globs; a leading - excludes"},
    {0},
};

/* Drops what an environment file leaves around a value: blanks, a carriage return, quotes. */
static bool clean_value(const char *raw, char value[PATH_MAX])
{
    raw += strspn(raw, " \t");
    size_t length = strlen(raw);
    while (length > 0 && isspace((unsigned char)raw[length - 1]))
        length--;
    if (length >= 2 && (raw[0] == '"' || raw[0] == '\'') && raw[length - 1] == raw[0]) {
        raw++;
        length -= 2;
    }
    path_format(value, "%.*s", (int)length, raw);
    return length < PATH_MAX;
}

static void report_unknown_names(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, PREFIX, strlen(PREFIX)) != 0)
            continue;
        int length = (int)strcspn(*entry, "=");
        char accepted[1024];
        char *end = accepted;
        const struct setting *setting = setting_table;
        for (; setting->name; setting++) {
            if (!strncmp(*entry, setting->name, (size_t)length) && !setting->name[length])
                break;
            end = stpcpy(stpcpy(end, " "), setting->name);
        }
        if (!setting->name)
            message("%.*s is not a setting; the settings are%s", length, *entry, accepted);
    }
}

bool setting_apply(const struct setting *setting, const char *text, struct settings *settings)
{
    char value[PATH_MAX];
    return clean_value(text, value) &&
           (!*value || setting->type->parse(value, (char *)settings + setting->offset));
}

void settings_load(struct settings *settings, bool complain)
{
    memset(settings, 0, sizeof *settings);
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        setting_apply(setting, setting->default_value, settings);
        const char *text = getenv(setting->name);
        if (text && !setting_apply(setting, text, settings) && complain)
            message("%s=%.80s is ignored; it takes %s", setting->name, text,
                    setting->type->accepted);
    }
    if (complain)
        report_unknown_names();
}

char *settings_describe(void)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    for (const struct setting *setting = setting_table; setting->name; setting++)
        if (getenv(setting->name))
            fprintf(out, "%s%s=%s", ftell(out) ? " " : "", setting->name, getenv(setting->name));
    fclose(out);
    return text;
}

void settings_output_path(const struct settings *settings, const char *directory,
                          char path[PATH_MAX])
{
    if (settings->file[0] == '/')
        path_format(path, "%s", settings->file);
    else if (settings->output_dir[0] == '/')
        path_format(path, "%s/%s", settings->output_dir, settings->file);
    else if (!strcmp(settings->output_dir, "."))
        path_format(path, "%s/%s", directory, settings->file);
    else
        path_format(path, "%s/%s/%s", directory, settings->output_dir, settings->file);
}
