/* Keeps kprof's own system calls from showing in the thread that called it. */
#pragma once

#include <errno.h>
#include <pthread.h>

struct caller_state {
    int saved_errno;
    int cancel_state;
};

static inline struct caller_state caller_state_save(void)
{
    struct caller_state state = {.saved_errno = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
    return state;
}

static inline void caller_state_restore(const struct caller_state *state)
{
    pthread_setcancelstate(state->cancel_state, NULL);
    errno = state->saved_errno;
}

/* Until the enclosing block ends, the thread cannot be cancelled (it may hold a lock), and
 * afterwards errno is as it was. */
#define UNDISTURBED()                                                                         \
    __attribute__((cleanup(caller_state_restore), unused)) struct caller_state caller_state = \
        caller_state_save()
