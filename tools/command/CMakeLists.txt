target_sources(kprof_tools PRIVATE command.c input.c printing.c)
