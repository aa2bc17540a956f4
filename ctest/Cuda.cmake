# The test programs that need NVIDIA's headers, and the double that stands in for a GPU.
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_HEADER_DIRS})
target_link_libraries(cuda_headers INTERFACE ${CMAKE_DL_LIBS} Threads::Threads)

function(add_double name file)
  add_library(${name} SHARED ${ARGN})
  target_link_libraries(${name} PUBLIC cuda_headers)
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/double)
endfunction()
add_double(cupti_double ${CUPTI_SONAME} ${TESTS}/double/cupti.c)
target_compile_definitions(cupti_double PRIVATE REAL_CUPTI="${CUPTI_LIBRARY}")
add_double(driver_double libcuda.so.1 ${TESTS}/double/driver.c)
target_link_libraries(driver_double PUBLIC cupti_double)

add_program(script_cuda programs/script.c kprof::kprof driver_double)
target_sources(script_cuda PRIVATE ${TESTS}/programs/script_cuda.c)
add_program(script_cuda_static programs/script.c ${KPROF_LIB}/libkprof.a driver_double)
target_sources(script_cuda_static PRIVATE ${TESTS}/programs/script_cuda.c)
add_dependencies(script_cuda_static kprof_libraries)

add_program(nvtx programs/nvtx.c kprof::kprof cuda_headers)
add_library(nvtx_plugin MODULE ${TESTS}/programs/nvtx_plugin.c)
target_link_libraries(nvtx_plugin PRIVATE cuda_headers)
set_target_properties(nvtx_plugin PROPERTIES
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_program(bench_cuda bench/cuda.c kprof::kprof driver_double)
