target_sources(kprof_tools PRIVATE progress.c table.c)
