find_program(PYTHON python3 REQUIRED)

# Replaces the source files in the list `variable` by texts that each include a few neighbours. The groups are chosen
# when CMake runs, so run it again if a file's new private name clashes with a neighbour's.
function(postern_join variable)
  execute_process(COMMAND ${PYTHON} ${PROJECT_SOURCE_DIR}/tools/join.py ${${variable}}
    OUTPUT_VARIABLE groups OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" groups "${groups}")
  set(units "")
  foreach(group IN LISTS groups)
    if(NOT group MATCHES ",")
      list(APPEND units ${group})
      continue()
    endif()
    # Relative paths let checkouts share ccache's results, which those of CMake's own unity builds would not.
    string(REPLACE "${PROJECT_SOURCE_DIR}/" "" group "${group}")
    string(REGEX MATCH "^[^,]+" first "${group}")
    string(REPLACE "," "\"\n#include \"" includes "${group}")
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/joined/${first} CONTENT "#include \"@includes@\"\n" @ONLY)
    list(APPEND units ${PROJECT_BINARY_DIR}/joined/${first})
  endforeach()
  set(${variable} ${units} PARENT_SCOPE)
endfunction()
