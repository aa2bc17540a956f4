/* kprof-write: the writer as a process, which the recorder starts at a flush and at exit. */
#include <getopt.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/message.h"
#include "store/publish.h"

static const char usage[] =
    "Usage: kprof-write [--run NAME] [--part N | --links] FILE\n"
    "Write FILE from FILE.spool, and print its name. kprof runs this by itself.\n"
    "\n"
    "  --run NAME  only this run, a directory in the spool\n"
    "  --part N    of a run that is split, only that part's file\n"
    "  --links     of a run that is split, only FILE itself and the parts that are missing\n"
    "  -h, --help  print this\n"
    "  --version   print the version\n";

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"run", required_argument, NULL, 'r'}, {"part", required_argument, NULL, 'p'},
        {"links", no_argument, NULL, 'l'},     {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},   {0},
    };
    message_prefix = "kprof-write";
    const char *run = NULL;
    guint64 part = G_MAXUINT64;
    bool only_links = false;
    int option;
    while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1)
        if (option == 'r')
            run = optarg;
        else if (option == 'l')
            only_links = true;
        else if (option != 'p' || !g_ascii_string_to_unsigned(optarg, 10, 0, INT_MAX, &part, NULL))
            break;
    if (option == 'h' || option == 'v') {
        fputs(option == 'h' ? usage : "kprof-write " KPROF_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    if (option != -1 || optind + 1 != argc) {
        fputs(usage, stderr);
        return 2;
    }
    signal(SIGXFSZ, SIG_IGN);
    const char *output = argv[optind];
    if (!(part != G_MAXUINT64 ? publish_part(output, run, (int)part)
          : only_links        ? publish_links(output, run)
                              : publish_spool(output, run) == PUBLISHED))
        return EXIT_FAILURE;
    puts(output);
    return EXIT_SUCCESS;
}
