target_sources(kprof_tools PRIVATE progress.c readable.c scratch.c table.c)
