/* kprof's interface for programs, in C and C++.
 *
 * Every function may be called from any thread at any time, with or without MPI. None changes
 * errno. Text is copied, so its buffer is free again when the call returns. Unless ASYNC_TRACE
 * turns recording on, the calls do nothing. They are not safe in a signal handler. */
#ifndef KPROF_H
#define KPROF_H

#define KPROF_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Opens a range on this thread, inside the range that is open there. */
KPROF_API void kprof_range_push(const char *name);

/* Closes this thread's innermost range. */
KPROF_API void kprof_range_pop(void);

/* Records an instant. */
KPROF_API void kprof_mark(const char *name);

/* Records the present value of a quantity, such as a residual or a particle count. */
KPROF_API void kprof_counter(const char *name, double value);

/* Stores a fact about the run, such as the mesh size. A later value replaces an earlier one. */
KPROF_API void kprof_note(const char *key, const char *value);

/* Of the kernels launched from now on, keeps only those that `globs` selects, in the manner of
 * ASYNC_TRACE_KERNELS. NULL or "" keeps all. */
KPROF_API void kprof_kernel_filter(const char *globs);

/* Brings the HDF5 file up to date with all of this rank's events so far. Not collective.
 * Returns 0, or -1 after a line on standard error if the file could not be written. */
KPROF_API int kprof_flush(void);

/* The rest is not for programs to use. It lets the calls above cost one test, and no call, while
 * recording is off. */

extern KPROF_API unsigned kprof_channels;
KPROF_API void kprof_record_push(const char *name);
KPROF_API void kprof_record_pop(void);
KPROF_API void kprof_record_mark(const char *name);
KPROF_API void kprof_record_counter(const char *name, double value);

#ifndef KPROF_NO_INLINE
#define KPROF_INLINE extern __inline__ __attribute__((gnu_inline, always_inline))
#define KPROF_MAY_RECORD __atomic_load_n(&kprof_channels, __ATOMIC_RELAXED)

KPROF_INLINE void kprof_range_push(const char *name)
{
    if (KPROF_MAY_RECORD)
        kprof_record_push(name);
}

KPROF_INLINE void kprof_range_pop(void)
{
    if (KPROF_MAY_RECORD)
        kprof_record_pop();
}

KPROF_INLINE void kprof_mark(const char *name)
{
    if (KPROF_MAY_RECORD)
        kprof_record_mark(name);
}

KPROF_INLINE void kprof_counter(const char *name, double value)
{
    if (KPROF_MAY_RECORD)
        kprof_record_counter(name, value);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
