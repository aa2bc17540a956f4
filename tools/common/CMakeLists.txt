target_sources(kprof_tools PRIVATE progress.c readable.c table.c)
