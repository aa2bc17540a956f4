target_sources(kprof_tools PRIVATE csv.c json.c markdown.c output.c values.c)
