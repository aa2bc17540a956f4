/* The loops without MPI that bench.py times: ranges LOOP COUNT. */
#include <kprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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

/* What a thread sees of the rare, slow events: a new block, or the background thread's turn. */
static void time_each_range(long count)
{
    static long counts[100000];
    int64_t longest_ns = 0;
    int64_t before_ns = clock_ns(CLOCK_MONOTONIC);
    for (long i = 0; i <= count; i++) {
        empty_ranges(1);
        int64_t ns = clock_ns(CLOCK_MONOTONIC) - before_ns;
        before_ns += ns;
        /* The first starts the recorder. */
        longest_ns = i > 0 ? MAX(longest_ns, ns) : 0;
        counts[MIN((size_t)ns, COUNT_OF(counts) - 1)]++;
    }
    size_t ns = 0;
    for (long seen = counts[0]; seen < count - count / 1000;)
        seen += counts[++ns];
    printf("99.9%% within %zu ns, longest %ld us\n", ns, (long)(longest_ns / 1000));
}

#define LINE "step %ld of %s has residual %.3e"
#define LINE_ARGUMENTS(i) i, "solve", 1.0 / (double)((i) + 1)

static void log_lines(long count)
{
    kprof_logger *logger = kprof_logger_get("CUD");
    for (long i = 0; i < count; i++) {
        KPROF_INFO(logger, LINE, LINE_ARGUMENTS(i));
        __asm__ volatile("" ::: "memory");
    }
}

/* What a program would write in place of the logger. */
static void print_lines(long count)
{
    FILE *file = fopen("printed.log", "w");
    for (long i = 0; file && i < count; i++) {
        struct timespec now;
        struct tm local;
        char date[32];
        clock_gettime(CLOCK_REALTIME, &now);
        strftime(date, sizeof date, "%Y/%m/%d %H:%M:%S", localtime_r(&now.tv_sec, &local));
        fprintf(file, "[%s.%03ld] [INFO] [CUD] " LINE "\n", date, now.tv_nsec / 1000000,
                LINE_ARGUMENTS(i));
    }
    if (file)
        fclose(file);
}

static void steps(long count, const char *const *parameters)
{
    kprof_timer *timer = kprof_timer_new();
    for (long i = 0; i < count; i++) {
        kprof_step_start(timer, "solve", parameters);
        __asm__ volatile("" ::: "memory");
        kprof_step_stop(timer);
    }
    kprof_timer_free(timer);
}

static void plain_steps(long count)
{
    steps(count, NULL);
}

static void steps_with_parameters(long count)
{
    steps(count, KPROF_PARAMETERS("nx", "512", "method", "jacobi"));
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
        {"pauses", time_each_range},
        {"log", log_lines},
        {"print", print_lines},
        {"steps", plain_steps},
        {"parameters", steps_with_parameters},
    };
    for (size_t i = 0; argc == 3 && i < COUNT_OF(loops); i++)
        if (!strcmp(argv[1], loops[i].name)) {
            long count = strtol(argv[2], NULL, 10);
            int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
            loops[i].run(count);
            if (count)
                printf("%.2f ns each on the calling thread\n",
                       (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)count);
            return 0;
        }
    return 2;
}
