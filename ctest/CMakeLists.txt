# Builds what lives under tests/, and registers it with CTest.
set(TESTS ${PROJECT_SOURCE_DIR}/tests)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
enable_language(CXX)

function(add_program name source)
  add_executable(${name} ${TESTS}/${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_program(script programs/script.c kprof::kprof Threads::Threads)
add_program(bench_ranges bench/ranges.c kprof::kprof)
if(KPROF_WITH_MPI)
  add_program(mpi_messages programs/mpi_messages.c kprof::kprof MPI::MPI_C Threads::Threads)
  add_program(mpi_groups programs/mpi_groups.c kprof::kprof MPI::MPI_C)
  add_program(lifetime programs/lifetime.cpp kprof::kprof MPI::MPI_C)
  add_program(bench_calls bench/calls.c MPI::MPI_C)
  add_program(bench_calls_linked bench/calls.c kprof::kprof MPI::MPI_C)
endif()

if(KPROF_HAS_CUDA)
  include(Cuda.cmake)
endif()

# A missing test tool does not stop the build, but it does fail the tests.
function(add_failure name need)
  add_test(NAME ${name} COMMAND sh -c "echo 'This needs ${need}.'; exit 1")
endfunction()

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
function(add_unit name)
  if(CMOCKA_FOUND)
    add_program(unit_${name} unit/${name}.c PkgConfig::CMOCKA ${ARGN})
    add_test(NAME unit_${name} COMMAND unit_${name})
  else()
    add_failure(unit_${name} cmocka)
  endif()
endfunction()
add_unit(base kprof_base)
add_unit(codec kprof_tools)
if(KPROF_HAS_CUDA AND CMOCKA_FOUND)
  add_unit(occupancy kprof_tools cuda_headers)
endif()

# The first python3 on the path is often not the one that the distribution's packages serve.
foreach(candidate python3 /usr/bin/python3)
  if(NOT KPROF_PYTHON)
    execute_process(COMMAND ${candidate} -c "import h5py, pytest, sys; print(sys.executable)"
      OUTPUT_VARIABLE python OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    set(KPROF_PYTHON "${python}" CACHE FILEPATH "A Python with h5py and pytest" FORCE)
  endif()
endforeach()
if(NOT KPROF_PYTHON)
  add_failure(scenarios "Python with h5py and pytest")
  return()
endif()

add_test(NAME layering COMMAND ${KPROF_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/layering.py)

file(GLOB scenarios CONFIGURE_DEPENDS ${TESTS}/scenarios/test_*.py)
foreach(file ${scenarios})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${file})
  if((KPROF_WITH_MPI OR NOT name MATCHES "mpi_") AND (KPROF_HAS_CUDA OR NOT name MATCHES "cuda_"))
    add_test(NAME ${name} COMMAND ${KPROF_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${file})
    set_tests_properties(${name} PROPERTIES TIMEOUT 900
      ENVIRONMENT "KPROF_BUILD=${PROJECT_BINARY_DIR};KPROF_SANITIZE=${KPROF_SANITIZE};G_SLICE=always-malloc")
  endif()
endforeach()
