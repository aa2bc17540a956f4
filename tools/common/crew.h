/* Processes that work on one report together. Process 0 leads. A failure to communicate ends them
 * all. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct crew {
    int self, size;
    void (*send)(int to, const GString *bytes);
    GString *(*receive)(int from);
    void (*leave)(void);
};

/* What a module for one MPI exports. The crew is of one, unless all processes give one `errand`. */
typedef const struct crew *crew_joiner(uint64_t errand);
#define CREW_JOINER "kprof_crew_join"
