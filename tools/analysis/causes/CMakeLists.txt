# Why a job is slow: matching, clocks, waits and findings.
target_sources(kprof_tools PRIVATE communicators.c containers.c)
