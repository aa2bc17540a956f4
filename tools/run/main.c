/* kprof-run: becomes a program, with libkprof preloaded and tracing on. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/message.h"
#include "base/settings.h"

/* As env(1) has them, to tell them from the program's own. */
enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

enum {
    MAX_OPTIONS = 64,
    FIRST_SETTING = 256,
};

static void print_help(void)
{
    puts("Usage: kprof-run [OPTION]... PROGRAM [ARGUMENT]...\n"
         "Run PROGRAM with tracing on, as in: mpirun -np 4 kprof-run ./app\n"
         "Each option sets the environment variable named beside it.\n");
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        const char *default_value = setting == CHANNELS_SETTING ? "1" : setting->default_value;
        printf("  --%s %s  (%s%s%s)\n      %s\n", setting->option, setting->type->placeholder,
               setting->name, *default_value ? ", default " : "", default_value, setting->help);
    }
    puts("  -h, --help\n  --version");
}

static void take_options(int argc, char **argv)
{
    struct option options[MAX_OPTIONS] = {
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
    };
    for (int i = 0; setting_table[i].name; i++)
        options[2 + i] =
            (struct option){setting_table[i].option, required_argument, NULL, FIRST_SETTING + i};

    int option;
    while ((option = getopt_long(argc, argv, "+h", options, NULL)) >= FIRST_SETTING) {
        const struct setting *setting = &setting_table[option - FIRST_SETTING];
        struct settings unused;
        if (!setting_apply(setting, optarg, &unused)) {
            message("--%s takes %s, not \"%s\"", setting->option, setting->type->accepted, optarg);
            exit(EXIT_OWN_FAILURE);
        }
        setenv(setting->name, optarg, true);
    }
    if (option == 'h')
        print_help();
    if (option == 'v')
        puts("kprof-run " KPROF_VERSION);
    if (option != -1)
        exit(option == '?' ? EXIT_OWN_FAILURE : EXIT_SUCCESS);
}

static bool prepend(const char *name, const char *item)
{
    const char *rest = getenv(name);
    char *value;
    if (asprintf(&value, "%s%s%s", item, rest && *rest ? ":" : "", rest ? rest : "") < 0)
        return false;
    bool is_set = setenv(name, value, true) == 0;
    free(value);
    return is_set;
}

static bool preload(void)
{
    char self[PATH_MAX];
    char wanted[PATH_MAX] = "/proc/self/exe";
    char library[PATH_MAX];
    if (realpath(wanted, self)) {
        *strrchr(self, '/') = '\0';
        path_format(wanted, "%s/" BINDIR_TO_LIBDIR "/" LIBRARY_SONAME, self);
    }
    if (!realpath(wanted, library)) {
        message("cannot find %s: %m", wanted);
        return false;
    }
    if (!strchr(library, ' '))
        return prepend("LD_PRELOAD", library);
    /* The loader splits LD_PRELOAD at spaces, but not its search path. */
    *strrchr(library, '/') = '\0';
    return prepend("LD_LIBRARY_PATH", library) && prepend("LD_PRELOAD", LIBRARY_SONAME);
}

static void turn_on(void)
{
    const char *name = CHANNELS_SETTING->name;
    const char *value = getenv(name);
    struct settings settings;
    settings_load(&settings, false);
    if (!value || !*value)
        setenv(name, "1", true);
    else if (!settings.trace.channels && !settings.trace.count)
        message("%s=%s, so nothing is traced", name, value);
}

int main(int argc, char **argv)
{
    message_prefix = argv[0] = "kprof-run";
    take_options(argc, argv);
    if (optind == argc) {
        message("name a program to run; see --help");
        return EXIT_OWN_FAILURE;
    }
    if (!preload())
        return EXIT_OWN_FAILURE;
    turn_on();
    execvp(argv[optind], argv + optind);
    message("cannot run %s: %m", argv[optind]);
    return errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
