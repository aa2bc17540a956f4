/* kprof-write: the writer as a process, which the recorder starts at a flush and at exit. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/message.h"
#include "store/publish.h"

static const char usage[] =
    "Usage: kprof-write [--run NAME] FILE\n"
    "Write FILE from FILE.spool, and print its name. kprof runs this by itself.\n"
    "\n"
    "  --run NAME  only this run, a directory in the spool\n";

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"run", required_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    message_prefix = "kprof-write";
    const char *run = NULL;
    int option;
    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'r')
        run = optarg;
    if (option == 'h' || option == 'v') {
        fputs(option == 'h' ? usage : "kprof-write " KPROF_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    if (option != -1 || optind + 1 != argc) {
        fputs(usage, stderr);
        return 2;
    }
    signal(SIGXFSZ, SIG_IGN);
    if (publish_spool(argv[optind], run) != PUBLISHED)
        return EXIT_FAILURE;
    puts(argv[optind]);
    return EXIT_SUCCESS;
}
