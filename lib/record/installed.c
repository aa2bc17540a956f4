#include "record/installed.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "record/recorder.h"

/* Defined by link/keep.c in a program that was linked with -lkprof. */
extern EXPORT const char kprof_bindir[] __attribute__((weak));

static bool find(const char *from_libdir, const char *name, char path[PATH_MAX])
{
    char guess[PATH_MAX];
    Dl_info library;
    const char *slash;
    if (dladdr((void *)find, &library) && (slash = strrchr(library.dli_fname, '/')) &&
        realpath(path_format(guess, "%s/%.*s/" TO_LIBDIR "/%s/%s",
                             library.dli_fname[0] == '/' ? "" : recorder_startup_dir(),
                             (int)(slash - library.dli_fname), library.dli_fname, from_libdir,
                             name),
                 path))
        return true;
    return kprof_bindir && realpath(path_format(guess, "%s/" BINDIR_TO_LIBDIR "/%s/%s",
                                                kprof_bindir, from_libdir, name),
                                    path);
}

bool installed_program(const char *name, char path[PATH_MAX])
{
    return find(LIBDIR_TO_BINDIR, name, path);
}

bool installed_module(const char *name, char path[PATH_MAX])
{
    return find("kprof", name, path);
}

bool installed_is_module(const char *path)
{
    return path && fnmatch("*/kprof/*.so", path, 0) == 0;
}
