add_command(kprof-merge kprof_tools main.c options.c reports.c)
