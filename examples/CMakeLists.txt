add_executable(imbalance imbalance.c)
target_link_libraries(imbalance PRIVATE kprof::kprof MPI::MPI_C)

find_program(KPROF_NVCC nvcc HINTS ${CUDA_INCLUDE_DIR}/../bin)
if(KPROF_HAS_CUDA AND KPROF_NVCC AND BUILD_TESTING AND NOT KPROF_SANITIZE)
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_includes)
  add_custom_command(OUTPUT gpu DEPENDS gpu.cu COMMAND ${KPROF_NVCC} -O2 -DOMPI_SKIP_MPICXX
    ${mpi_includes} ${CMAKE_CURRENT_SOURCE_DIR}/gpu.cu ${MPI_C_LIBRARIES} -ldl -o gpu)
  add_custom_target(gpu_example ALL DEPENDS gpu)
endif()
