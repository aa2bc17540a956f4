# Man pages: help2man makes a command's from its --help, and kprof(7) comes from the settings table.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CROSSCOMPILING AND NOT KPROF_SANITIZE)
  find_program(KPROF_HELP2MAN help2man)
  if(NOT KPROF_HELP2MAN)
    message(STATUS "No help2man, so there will be no man pages")
  endif()
endif()

# The arguments after `section` are those of a custom command that writes <page>.
function(add_page name section)
  if(NOT KPROF_HELP2MAN)
    return()
  endif()
  set(directory ${CMAKE_INSTALL_MANDIR}/man${section})
  set(page ${PROJECT_BINARY_DIR}/${directory}/${name}.${section})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
  list(TRANSFORM ARGN REPLACE <page> ${page})
  add_custom_command(OUTPUT ${page} ${ARGN} VERBATIM)
  add_custom_target(${name}-manual ALL DEPENDS ${page})
  install(FILES ${page} DESTINATION ${directory})
endfunction()

function(add_manual_page command)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_page.cmake)
  add_page(${command} 1 DEPENDS ${command} ${script} COMMAND ${CMAKE_COMMAND}
    -DHELP2MAN=${KPROF_HELP2MAN} -DPROGRAM=$<TARGET_FILE:${command}> -DPAGE=<page> -P ${script})
endfunction()

add_page(kprof 7 DEPENDS kprof-reference COMMAND kprof-reference manual > <page>)
