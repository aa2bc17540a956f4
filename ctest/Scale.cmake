# The generator of large jobs' spools: the recorder, on a simulated clock.
add_program(crowd programs/crowd.c
  kprof_base kprof_format kprof_recorder kprof_own kprof_in_process ${CMAKE_DL_LIBS})
target_link_options(crowd PRIVATE
  LINKER:--wrap=clock_gettime,--wrap=clock_choose,--wrap=rmdir,--wrap=posix_fallocate)

add_unit(nearby)
if(KPROF_WITH_MPI)
  add_program(mpi_wide programs/mpi_wide.c kprof::kprof MPI::MPI_C)
endif()
