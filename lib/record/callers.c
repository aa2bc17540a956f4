#include "record/callers.h"

#include <execinfo.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/compiler.h"
#include "base/hash.h"
#include "base/undisturbed.h"
#include "record/modules.h"
#include "spool/spool.h"

enum {
    MAX_OWN_FRAMES = 12, /* kprof's and a Fortran binding's, below the site */
    MAX_STACKS = 16384,
};

struct stack {
    struct callers callers;
    UT_hash_handle hh;
};

static struct stack *stacks;

static struct stack *intern(const struct callers *wanted, unsigned limit)
{
    struct stack *stack;
    HASH_FIND(hh, stacks, wanted, sizeof *wanted, stack);
    if (stack || HASH_COUNT(stacks) >= limit || !(stack = calloc(1, sizeof *stack)))
        return stack;
    stack->callers = *wanted;
    /* Should the table have no room, the copy is still good, though no longer the only one. */
    HASH_ADD(hh, stacks, callers, sizeof *wanted, stack);
    return stack;
}

const struct callers *callers_of(const void *site, unsigned levels)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    UNDISTURBED();
    void *frames[MAX_OWN_FRAMES + 1 + MAX_CALLERS];
    int count = backtrace(frames, MAX_OWN_FRAMES + 1 + (int)levels);
    int at = 0;
    while (at < count && frames[at] != site)
        at++;
    struct callers wanted = {{site}};
    for (int level = 1; level <= (int)levels && at + level < count; level++)
        wanted.addresses[level] = frames[at + level];

    pthread_mutex_lock(&lock);
    struct stack *stack = intern(&wanted, MAX_STACKS);
    if (!stack) {
        spool_count_loss(LOSS_CALLERS);
        stack = intern(&(struct callers){{site}}, UINT_MAX);
    }
    pthread_mutex_unlock(&lock);
    return stack ? &stack->callers : NULL;
}

void callers_define(const struct callers *callers, uint32_t path)
{
    for (uint32_t level = 1; level <= MAX_CALLERS && callers->addresses[level]; level++) {
        struct caller_row row = {.path = path, .level = level};
        row.module = module_locate(callers->addresses[level], &row.offset);
        spool_define(TABLE_CALLERS, &row);
    }
}
