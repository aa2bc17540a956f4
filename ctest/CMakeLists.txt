# Builds what lives under tests/, and registers it with CTest.
set(TESTS ${PROJECT_SOURCE_DIR}/tests)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

function(add_program name source)
  add_executable(${name} ${TESTS}/${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_program(bench_ranges bench/ranges.c kprof::kprof)
if(KPROF_WITH_MPI)
  add_program(bench_calls bench/calls.c MPI::MPI_C)
  add_program(bench_calls_linked bench/calls.c kprof::kprof MPI::MPI_C)
endif()
