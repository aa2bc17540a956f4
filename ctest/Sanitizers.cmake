# Builds everything with the sanitizers that KPROF_SANITIZE lists.
if(KPROF_SANITIZE)
  add_compile_options(-fsanitize=${KPROF_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KPROF_SANITIZE})
endif()
if(KPROF_SANITIZE MATCHES thread AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # It warns that fences are not modelled.
  add_compile_options(-Wno-tsan)
endif()
