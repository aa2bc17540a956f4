# Why a job is slow: matching, clocks, waits and findings.
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw)
target_link_libraries(kprof_tools PRIVATE PkgConfig::LIBDW)
target_sources(kprof_tools PRIVATE
  calls.c channels.c clock_fit.c clocks.c collectives.c communicators.c containers.c gpu.c holes.c
  lookahead.c play.c replay.c roles.c sites.c source_lines.c)
