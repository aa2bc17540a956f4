/* The loops without MPI that bench.py times: ranges LOOP COUNT. */
#include <kprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

static void read_counter_twice(long count)
{
    volatile int64_t sink;
    for (long i = 0; i < count; i++) {
        sink = clock_counter();
        sink = clock_counter();
    }
    (void)sink;
}

static void empty_ranges(long count)
{
    for (long i = 0; i < count; i++) {
        kprof_range_push("empty");
        kprof_range_pop();
    }
}

/* Harder than any one literal: nested, with 64 long names that pass through one buffer. */
static void varied_ranges(long count)
{
    char name[] = "assemble_stiffness_block_00";
    for (long i = 0; i < count / 2; i++) {
        name[sizeof name - 3] = (char)('0' + i / 8 % 8);
        name[sizeof name - 2] = (char)('0' + i % 8);
        kprof_range_push(name);
        kprof_range_push("inner");
        kprof_range_pop();
        kprof_range_pop();
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long count);
    } loops[] = {
        {"counter", read_counter_twice},
        {"empty", empty_ranges},
        {"varied", varied_ranges},
    };
    for (size_t i = 0; argc == 3 && i < COUNT_OF(loops); i++)
        if (!strcmp(argv[1], loops[i].name)) {
            loops[i].run(strtol(argv[2], NULL, 10));
            return 0;
        }
    return 2;
}
