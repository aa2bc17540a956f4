/* Linked into every program that names -lkprof. Its reference keeps the library under --as-needed,
 * wherever -lkprof stands on the command line. */
#include <kprof.h>

__attribute__((used)) static int (*const keep)(void) = kprof_flush;

/* base/kept.h describes these two. */
#define OFFERED __attribute__((weak, visibility("default")))

OFFERED const char kprof_bindir[] = BINDIR;

OFFERED void *kprof_open_as_program(void *(*open)(const char *, int), const char *soname, int flags)
{
    /* Not a tail call, since dlopen goes by its return address. */
    void *volatile library = open(soname, flags);
    return library;
}
