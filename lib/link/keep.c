/* Linked into every program that names -lkprof. Its reference keeps the library under --as-needed,
 * wherever -lkprof stands on the command line. */
#include <kprof.h>

__attribute__((used)) static int (*const keep)(void) = kprof_flush;

/* Lets a statically linked recorder find the writer. */
__attribute__((weak, visibility("default"))) const char kprof_bindir[] = BINDIR;
