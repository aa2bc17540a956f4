/* The functions of kprof.h. */
#include <kprof.h>

#include <stdlib.h>

#include "base/undisturbed.h"
#include "record/thread.h"
#include "spool/spool.h"

enum {
    MAX_NOTE_BYTES = 65536
};

static const char *or_null(const char *text)
{
    return likely(text) ? text : "(null)";
}

void kprof_record_push(const char *name)
{
    struct thread *thread = thread_for(CHANNEL_RANGE);
    if (thread)
        thread_push(thread, PATH_RANGE, or_null(name), CALLER());
}

void kprof_record_pop(void)
{
    struct thread *thread = thread_for(CHANNEL_RANGE);
    if (thread)
        thread_pop(thread, 0);
}

ALWAYS_INLINE void instant(enum path_kind kind, const char *name, double value, const void *caller)
{
    struct thread *thread = thread_for(CHANNEL_RANGE);
    const struct path *path =
        thread ? path_find(&thread->paths, thread->scope, kind, or_null(name), caller) : NULL;
    if (!path)
        return;
    int64_t tick = clock_ticks();
    struct event event = {tick, tick, path->row, thread->number, 0};
    if (kind == PATH_MARK)
        THREAD_APPEND(thread, TABLE_MARKS, struct event, event);
    else
        THREAD_APPEND(thread, TABLE_COUNTERS, struct counter_row,
                      (struct counter_row){event, value});
}

void kprof_record_mark(const char *name)
{
    instant(PATH_MARK, name, 0, CALLER());
}

void kprof_record_counter(const char *name, double value)
{
    instant(PATH_COUNTER, name, value, CALLER());
}

/* The names that other languages, and function pointers, go by. */
void kprof_range_push(const char *name) __attribute__((alias("kprof_record_push")));
void kprof_range_pop(void) __attribute__((alias("kprof_record_pop")));
void kprof_mark(const char *name) __attribute__((alias("kprof_record_mark")));
void kprof_counter(const char *name, double value) __attribute__((alias("kprof_record_counter")));

static char *copy_note_text(const char *text)
{
    if (text[strnlen(text, MAX_NOTE_BYTES)])
        spool_count_loss(LOSS_LONG_NAME);
    return strndup(text, MAX_NOTE_BYTES);
}

void kprof_note(const char *key, const char *value)
{
    if (!recorder_may_want(CHANNEL_ALL) || !recorder_start(CHANNEL_ALL))
        return;
    UNDISTURBED();
    char *key_copy = copy_note_text(or_null(key));
    char *value_copy = copy_note_text(or_null(value));
    spool_define(TABLE_NOTES, &(struct note_row){key_copy, value_copy});
    free(value_copy);
    free(key_copy);
}

int kprof_flush(void)
{
    return recorder_flush() ? 0 : -1;
}
