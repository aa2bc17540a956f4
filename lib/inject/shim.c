/* The injection library; see hooks.h. */
#include "inject/hooks.h"

EXPORT struct inject_hooks kprof_inject_hooks;

EXPORT int InitializeInjection(void)
{
    /* The driver takes anything but 1 for an error. */
    return !kprof_inject_hooks.cuda || kprof_inject_hooks.cuda();
}

EXPORT int InitializeInjectionNvtx2(const void *(*get_table)(unsigned id))
{
    return kprof_inject_hooks.nvtx && kprof_inject_hooks.nvtx(get_table);
}

EXPORT int InitializeInjectionNvtxExtension(void *module)
{
    return kprof_inject_hooks.nvtx_extension && kprof_inject_hooks.nvtx_extension(module);
}
