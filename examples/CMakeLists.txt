add_executable(imbalance imbalance.c)
target_link_libraries(imbalance PRIVATE kprof::kprof MPI::MPI_C)
