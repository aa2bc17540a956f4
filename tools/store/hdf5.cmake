# The target kprof_hdf5: a serial HDF5 if there is one, so that the commands need no MPI.
# FindHDF5 has one set of cache variables, which a project that includes kprof needs for its own
# HDF5, often a parallel one.
find_program(KPROF_H5CC NAMES h5cc h5pcc)
get_filename_component(h5cc_directory ${KPROF_H5CC} DIRECTORY)
find_library(KPROF_HDF5_LIBRARY NAMES hdf5_serial hdf5 NAMES_PER_DIR
  HINTS ${HDF5_ROOT} ENV HDF5_ROOT ${h5cc_directory}/.. PATH_SUFFIXES lib lib64 REQUIRED)
string(REGEX REPLACE "/lib(64)?(/[^/]+-linux-[^/]+)?/[^/]+$" "" prefix ${KPROF_HDF5_LIBRARY})
find_path(KPROF_HDF5_INCLUDE_DIR H5public.h PATHS ${prefix}/include/hdf5/serial ${prefix}/include
  NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)

file(STRINGS ${KPROF_HDF5_INCLUDE_DIR}/H5public.h version
  REGEX "^#define H5_VERS_(MAJOR|MINOR|RELEASE) ")
list(TRANSFORM version REPLACE "^#define [^ ]+ +([0-9]+).*" "\\1")
list(JOIN version . version)
if(version VERSION_LESS 1.10.7)
  message(FATAL_ERROR "kprof needs HDF5 1.10.7, and ${KPROF_HDF5_LIBRARY} is ${version}")
endif()
message(STATUS "Using HDF5 ${version}: ${KPROF_HDF5_LIBRARY}")

add_library(kprof_hdf5 INTERFACE)
target_link_libraries(kprof_hdf5 INTERFACE ${KPROF_HDF5_LIBRARY})
if(KPROF_HDF5_LIBRARY MATCHES "\\.a$")
  find_package(ZLIB REQUIRED)
  target_link_libraries(kprof_hdf5 INTERFACE ZLIB::ZLIB ${CMAKE_DL_LIBS} m)
endif()

file(GLOB configuration ${KPROF_HDF5_INCLUDE_DIR}/H5pubconf*.h)
list(GET configuration 0 configuration)
file(STRINGS ${configuration} is_parallel REGEX "^#define H5_HAVE_PARALLEL ")
if(is_parallel)
  message(STATUS "That HDF5 is parallel, so the commands will need its MPI's library")
  find_package(MPI REQUIRED COMPONENTS C)
  target_link_libraries(kprof_hdf5 INTERFACE MPI::MPI_C)
endif()
