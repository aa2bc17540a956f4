find_path(UTHASH_INCLUDE_DIR uthash.h REQUIRED)
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_library(IBERTY_LIBRARY NAMES iberty_pic iberty REQUIRED)

# What the recorder and the tools share.
add_library(kprof_base OBJECT
  base/background.c base/clock.c base/demangle.c base/elf_file.c base/escape.c base/files.c
  base/intlist.c base/message.c base/settings.c base/value_types.c ../hdf5_schema/schema.c)
target_include_directories(kprof_base SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
target_link_libraries(kprof_base PUBLIC ${IBERTY_LIBRARY} Threads::Threads)
add_library(kprof_format OBJECT spool/chunk.c spool/definition.c spool/directory.c spool/shuffle.c)
if(ISAL_FOUND AND NOT KPROF_ZLIB_ONLY)
  target_sources(kprof_format PRIVATE spool/deflate_isal.c)
  target_link_libraries(kprof_format PUBLIC PkgConfig::ISAL)
  set(DEFLATE_LIBRARY ${ISAL_LINK_LIBRARIES})
else()
  target_sources(kprof_format PRIVATE spool/deflate_zlib.c)
  target_link_libraries(kprof_format PUBLIC ZLIB::ZLIB)
  set(DEFLATE_LIBRARY ${ZLIB_LIBRARIES})
endif()

add_library(kprof_recorder OBJECT
  spool/spool.c
  record/ancestors.c record/api.c record/blocks.c record/captures.c record/drain.c record/frames.c
  record/identity.c record/installed.c
  record/modules.c record/paths.c record/process.c record/recorder.c record/texts.c
  record/thread.c record/writer.c
  gpu/attach.c gpu/filter.c gpu/metrics.c gpu/work.c inject/setup.c
  nvtx/detached.c nvtx/handlers.c nvtx/payloads.c
  log/format.c log/lines.c log/logger.c log/sinks.c log/stack.c
  steps/gpu_clock.c steps/report.c steps/sheet.c steps/sheet_append.c steps/step.c steps/timer.c)
find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDA_INCLUDE_DIR})
if(NVTX_INCLUDE_DIR)
  target_sources(kprof_recorder PRIVATE steps/nvtx_client.c)
  target_include_directories(kprof_recorder SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
else()
  target_sources(kprof_recorder PRIVATE steps/nvtx_absent.c)
endif()
target_include_directories(kprof_recorder SYSTEM PRIVATE ${UTHASH_INCLUDE_DIR})
target_compile_definitions(kprof_recorder PRIVATE
  KPROF_NO_INLINE LIBDIR_TO_BINDIR="${LIBDIR_TO_BINDIR}" BINDIR_TO_LIBDIR="${BINDIR_TO_LIBDIR}")
target_compile_options(kprof_recorder PRIVATE -fno-plt)

# Defines <prefix>_SONAME and <prefix>_DIR, for a library that is opened at run time.
function(define_library_location target prefix library)
  get_filename_component(directory ${library} DIRECTORY)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers)
  if(NOT headers MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "kprof needs ${library} to be a shared library")
  endif()
  target_compile_definitions(${target} PRIVATE
    ${prefix}_SONAME="${CMAKE_MATCH_1}" ${prefix}_DIR="${directory}")
  set(${prefix}_SONAME ${CMAKE_MATCH_1} CACHE INTERNAL "")
endfunction()

if(KPROF_WITH_MPI)
  list(GET MPI_C_LIBRARIES 0 mpi_library)
  define_library_location(kprof_recorder MPI ${mpi_library})
  target_include_directories(kprof_recorder SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
  target_sources(kprof_recorder PRIVATE
    mpi/comms.c mpi/lifecycle.c mpi/messages.c mpi/payloads.c mpi/pending.c mpi/pmpi.c
    mpi/wrappers.c)
endif()

set(objects
  $<TARGET_OBJECTS:kprof_base> $<TARGET_OBJECTS:kprof_format> $<TARGET_OBJECTS:kprof_recorder>)
set(dependencies ${DEFLATE_LIBRARY} ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

# Never unloaded, since its thread and its exit handler outlive a dlclose.
add_library(kprof_shared SHARED ${objects})
target_link_libraries(kprof_shared PRIVATE ${dependencies})
target_link_options(kprof_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/link/exports.map LINKER:-z,nodelete)
set_target_properties(kprof_shared PROPERTIES
  OUTPUT_NAME kprof SUFFIX .so.${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${KPROF_LIB}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/link/exports.map)

# One object with its internal names made local, so that they cannot clash with a program's.
add_custom_command(OUTPUT whole.o
  COMMAND ${CMAKE_LINKER} -r -o whole.o ${objects} ${IBERTY_LIBRARY}
  COMMAND ${CMAKE_OBJCOPY} --wildcard -G kprof_* -G MPI_* whole.o
  DEPENDS kprof_base kprof_format kprof_recorder ${objects} COMMAND_EXPAND_LISTS VERBATIM)
add_library(kprof_archive STATIC ${CMAKE_CURRENT_BINARY_DIR}/whole.o)
set_target_properties(kprof_archive PROPERTIES
  OUTPUT_NAME kprof-static ARCHIVE_OUTPUT_DIRECTORY ${KPROF_LIB} LINKER_LANGUAGE C)

# libkprof.so and libkprof.a are linker scripts that put link/keep.c in front of the library.
function(add_keep_object name bindir)
  add_library(${name} OBJECT link/keep.c)
  target_compile_definitions(${name} PRIVATE BINDIR="${bindir}")
endfunction()
add_keep_object(kprof_keep_built ${KPROF_BIN})
add_keep_object(kprof_keep_installed ${CMAKE_INSTALL_FULL_BINDIR})
add_custom_command(OUTPUT ${KPROF_LIB}/kprof-keep.o
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:kprof_keep_built> ${KPROF_LIB}/kprof-keep.o
  DEPENDS kprof_keep_built $<TARGET_OBJECTS:kprof_keep_built>)
add_custom_target(kprof_libraries ALL DEPENDS ${KPROF_LIB}/kprof-keep.o kprof_shared kprof_archive)

function(add_module name)
  add_library(kprof_${name} MODULE ${ARGN})
  set_target_properties(kprof_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${KPROF_LIB}/kprof)
  add_dependencies(kprof_libraries kprof_${name})
  install(TARGETS kprof_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/kprof)
endfunction()
add_module(inject inject/shim.c)

if(KPROF_HAS_CUDA)
  add_library(kprof_nvidia OBJECT cuda/nvidia.c)
  target_include_directories(kprof_nvidia SYSTEM PUBLIC ${CUDA_HEADER_DIRS} ${UTHASH_INCLUDE_DIR})
  target_link_libraries(kprof_nvidia PUBLIC ${CMAKE_DL_LIBS})
  add_module(cuda cuda/activity.c cuda/calls.c cuda/devices.c cuda/module.c)
  target_link_libraries(kprof_cuda PRIVATE kprof_nvidia kprof_base)
  if(KPROF_HAS_COUNTERS)
    # CUPTI's host header includes C++'s <string>, and uses nothing of it.
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/for_cupti/string CONTENT "")
    target_include_directories(kprof_nvidia SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/for_cupti)
    target_sources(kprof_nvidia PRIVATE cuda/chip.c cuda/profiler.c)
    target_sources(kprof_cuda PRIVATE cuda/collection.c cuda/instances.c cuda/session.c)
  else()
    target_sources(kprof_cuda PRIVATE cuda/collection_absent.c)
  endif()
  target_link_options(kprof_cuda PRIVATE LINKER:--exclude-libs,ALL)
  define_library_location(kprof_nvidia CUPTI ${CUPTI_LIBRARY})
endif()

function(write_linker_script name)
  list(JOIN ARGN " " inputs)
  file(CONFIGURE OUTPUT ${KPROF_LIB}/${name}
    CONTENT "/* GNU ld script */\nINPUT(kprof-keep.o ${inputs})\n")
  install(FILES ${KPROF_LIB}/${name} TYPE LIB)
endfunction()
write_linker_script(libkprof.so ${KPROF_SONAME})
write_linker_script(libkprof.a libkprof-static.a ${DEFLATE_LIBRARY} -lpthread -ldl)

install(TARGETS kprof_shared kprof_archive)
install(FILES $<TARGET_OBJECTS:kprof_keep_installed> TYPE LIB RENAME kprof-keep.o)
install(FILES include/kprof.h include/kprof.hpp bindings/kprof.f90 TYPE INCLUDE)

# Links the way that users do.
add_library(kprof INTERFACE)
add_library(kprof::kprof ALIAS kprof)
add_dependencies(kprof kprof_libraries)
target_include_directories(kprof INTERFACE include)
target_link_libraries(kprof INTERFACE ${KPROF_LIB}/kprof-keep.o kprof_shared)

configure_file(bindings/kprof.py ${KPROF_LIB}/kprof/python/kprof.py COPYONLY)
install(FILES bindings/kprof.py DESTINATION ${CMAKE_INSTALL_LIBDIR}/kprof/python)

if(CMAKE_Fortran_COMPILER_LOADED)
  add_library(kprof_fortran STATIC bindings/kprof.f90)
  target_link_libraries(kprof_fortran INTERFACE kprof)
  target_include_directories(kprof_fortran INTERFACE ${PROJECT_BINARY_DIR}/include)
  set_target_properties(kprof_fortran PROPERTIES OUTPUT_NAME kprof-fortran
    ARCHIVE_OUTPUT_DIRECTORY ${KPROF_LIB} Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
  install(TARGETS kprof_fortran)
  install(FILES ${PROJECT_BINARY_DIR}/include/kprof.mod TYPE INCLUDE)
endif()
