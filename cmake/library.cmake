# Makes the library postern_NAME from every source file below the current folder. The build fails if one of them
# includes what cmake/check_includes.cmake keeps from it.
function(postern_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/includes.checked)
  set(check ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  add_custom_command(OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DLIBRARY=${name} -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${sources} ${check}
    COMMENT "Checking the includes of ${name}")
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "/(main|static_fmt)\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "/(gateway/hub/server|cli/hub)/")  # Only for postern-hub.
  postern_join(sources)
  add_library(postern_${name} STATIC ${sources} ${stamp})
  target_link_libraries(postern_${name} PUBLIC postern_options fmt::fmt ${ARGN})
endfunction()
