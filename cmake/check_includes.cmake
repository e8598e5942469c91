# Usage: cmake -DROOT=DIR -DLIBRARY=NAME -P check_includes.cmake
cmake_minimum_required(VERSION 3.25)

# Includes point one way.
set(grammar_may_use grammar generated)
set(policy_may_use policy grammar generated)
set(audit_may_use audit)
set(sandbox_may_use sandbox policy grammar)
set(gateway_may_use gateway sandbox policy grammar audit)
set(cli_may_use cli gateway sandbox policy grammar audit)

# Heavy third-party headers stay in the folder that owns them, which keeps the build short.
set(heavy_headers "antlr4"                 "boost/(asio|beast)" "boost/url"  "lmdb"        "CLI/")
set(owners        "grammar/(gate|graphql)" "gateway/proxy"      "policy/net" "audit/store" "cli/arguments")

list(APPEND heavy_headers "libpq")
list(APPEND owners "gateway/hub/server/db")

file(GLOB_RECURSE sources RELATIVE ${ROOT} ${ROOT}/${LIBRARY}/*.cpp ${ROOT}/${LIBRARY}/*.h)
foreach(source IN LISTS sources)
  file(STRINGS ${ROOT}/${source} includes REGEX "^#include")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "<(grammar|policy|audit|sandbox|gateway|cli|tests)/" "\"\\1/" quoted "${include}")
    if(quoted MATCHES "\"([^/\"]*)")
      if(NOT CMAKE_MATCH_1 IN_LIST ${LIBRARY}_may_use)
        message(SEND_ERROR "${source}: `${include}` points the wrong way. ${LIBRARY} may use: ${${LIBRARY}_may_use}")
      endif()
    endif()
    if(include MATCHES "gateway/hub/server/" AND NOT source MATCHES "^(gateway/hub/server|cli/hub)/")
      message(SEND_ERROR "${source}: `${include}` is only for the program postern-hub")
    endif()
    foreach(header owner IN ZIP_LISTS heavy_headers owners)
      if(include MATCHES "<${header}" AND NOT source MATCHES "^${owner}")
        message(SEND_ERROR "${source}: `${include}` belongs in ${owner}")
      endif()
    endforeach()
  endforeach()
endforeach()
