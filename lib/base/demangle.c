#include "base/demangle.h"

#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <demangle.h>

/* The demangler's stack grows with the name. Its own limit of 1,024 is too low for GPU kernels. */
enum {
    MAX_MANGLED_BYTES = 8192
};

static void drop_template_arguments(char *name)
{
    char *kept = name;
    int depth = 0;
    for (; *name; name++) {
        depth += *name == '<';
        if (depth == 0)
            *kept++ = *name;
        depth -= *name == '>' && depth > 0;
    }
    *kept = '\0';
}

char *demangle(const char *symbol, enum name_form form)
{
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (form == NAME_WHOLE ? DMGL_PARAMS : 0);
    char *name = strlen(symbol) <= MAX_MANGLED_BYTES ? cplus_demangle_v3(symbol, options) : NULL;
    if (name && form == NAME_BARE)
        drop_template_arguments(name);
    return name ? name : strdup(symbol);
}
