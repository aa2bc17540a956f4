/* Work for the cores that would otherwise idle. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The first member of whatever `run` works on. Start the rest zeroed. */
struct chore {
    void (*run)(struct chore *chore);
    enum {
        CHORE_IDLE,
        CHORE_QUEUED,
        CHORE_RUNNING,
        CHORE_DONE,
    } state;
    GList link;
};

/* How many cores this process may run on. */
unsigned usable_cores(void);

/* Whether some core is about to run out of work. */
bool chores_are_wanted(void);

void chore_start(struct chore *chore);

/* Waits for it, or does it unless another thread has begun to. It may then be started again. */
void chore_finish(struct chore *chore);

/* Waits for it only if it has begun. */
void chore_cancel(struct chore *chore);
