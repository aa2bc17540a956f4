/* Threads of kprof's own. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that takes none of the application's signals. Failure sets errno. */
bool background_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);
