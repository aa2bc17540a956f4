find_path(UTHASH_INCLUDE_DIR uthash.h REQUIRED)

# What the recorder and the tools share.
add_library(kprof_base OBJECT
  base/clock.c base/files.c base/intlist.c base/message.c base/settings.c ../hdf5_schema/schema.c)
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
  record/api.c record/blocks.c record/drain.c record/identity.c record/modules.c record/paths.c
  record/process.c record/recorder.c record/thread.c record/writer.c)
target_include_directories(kprof_recorder SYSTEM PRIVATE ${UTHASH_INCLUDE_DIR})
target_compile_definitions(kprof_recorder PRIVATE
  KPROF_NO_INLINE LIBDIR_TO_BINDIR="${LIBDIR_TO_BINDIR}")
target_compile_options(kprof_recorder PRIVATE -fno-plt)

if(KPROF_WITH_MPI)
  # MPI's header only: the library is found in the traced process.
  list(GET MPI_C_LIBRARIES 0 mpi_library)
  get_filename_component(mpi_library_dir ${mpi_library} DIRECTORY)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${mpi_library} OUTPUT_VARIABLE mpi_headers)
  if(NOT mpi_headers MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "kprof needs a shared MPI library, and ${mpi_library} is not one")
  endif()
  target_compile_definitions(kprof_recorder PRIVATE
    MPI_SONAME="${CMAKE_MATCH_1}" MPI_LIBRARY_DIR="${mpi_library_dir}")
  target_include_directories(kprof_recorder SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
  target_sources(kprof_recorder PRIVATE
    mpi/comms.c mpi/lifecycle.c mpi/messages.c mpi/payloads.c mpi/pending.c mpi/pmpi.c
    mpi/wrappers.c)
endif()

set(objects
  $<TARGET_OBJECTS:kprof_base> $<TARGET_OBJECTS:kprof_format> $<TARGET_OBJECTS:kprof_recorder>)
set(dependencies ${DEFLATE_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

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
  COMMAND ${CMAKE_LINKER} -r -o whole.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden whole.o
  DEPENDS kprof_base kprof_format kprof_recorder ${objects} COMMAND_EXPAND_LISTS)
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
install(FILES include/kprof.h TYPE INCLUDE)

# Links the way that users do.
add_library(kprof INTERFACE)
add_library(kprof::kprof ALIAS kprof)
add_dependencies(kprof kprof_libraries)
target_include_directories(kprof INTERFACE include)
target_link_libraries(kprof INTERFACE ${KPROF_LIB}/kprof-keep.o kprof_shared)
