# Why a job is slow: matching, clocks, waits and findings.
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw)
target_link_libraries(kprof_tools PRIVATE PkgConfig::LIBDW)
target_sources(kprof_tools PRIVATE
  activities.c blame.c calls.c causes.c channels.c clock_fit.c clocks.c collectives.c
  communicators.c containers.c efficiency.c findings.c gpu.c holes.c host_tables.c lanes.c
  lookahead.c observe.c play.c rank_set.c replay.c roles.c sites.c source_lines.c suspects.c
  tables.c traffic_tables.c trail.c wait_tables.c)
