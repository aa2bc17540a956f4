#include "base/patience.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/background.h"
#include "base/clock.h"

struct errand {
    void (*work)(void);
    void (*when_late)(void);
    _Atomic bool is_settled; /* the second to say so frees this */
};

static void *run(void *data)
{
    struct errand *errand = data;
    errand->work();
    if (atomic_exchange(&errand->is_settled, true)) {
        if (errand->when_late)
            errand->when_late();
        free(errand);
    }
    return NULL;
}

bool patiently(void (*work)(void), int seconds, void (*when_late)(void))
{
    pthread_t thread;
    struct errand *errand = malloc(sizeof *errand);
    if (errand)
        *errand = (struct errand){work, when_late, false};
    if (!errand || !background_start(&thread, "kprof-errand", run, errand)) {
        free(errand);
        work();
        return true;
    }
    /* A second at a time, so that time spent suspended is not held against storage. */
    bool has_ended = false;
    for (; seconds > 0 && !has_ended; seconds--) {
        struct timespec deadline = clock_deadline(NS_PER_S);
        has_ended = pthread_timedjoin_np(thread, NULL, &deadline) == 0;
    }
    if (!has_ended)
        pthread_detach(thread);
    if (!atomic_exchange(&errand->is_settled, true))
        return false;
    free(errand);
    return true;
}
