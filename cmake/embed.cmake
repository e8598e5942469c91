# Writes generated/OUTPUT, which has `{"PREFIXname", "text"},` for each file that matches PATTERN, in the order of their
# names. PART is the part of a file's name to use: NAME, or NAME_WE for that without its ending.
function(postern_embed target output pattern prefix part)
  file(GLOB paths CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(entries "")
  foreach(path IN LISTS paths)
    get_filename_component(name ${path} ${part})
    file(READ ${path} text)
    string(APPEND entries "{\"${prefix}${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${output} CONTENT "@entries@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
