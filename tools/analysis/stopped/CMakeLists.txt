target_sources(kprof_tools PRIVATE stances.c table.c verdicts.c wait_graph.c)
