postern_library(gateway postern_sandbox postern_audit Boost::headers dep::nghttp2 dep::ssl dep::crypto)

# gcc 12 takes the `operator new` and `operator delete` of Asio's coroutine frames for a mismatch once one is inlined.
target_compile_options(postern_gateway PRIVATE -Wno-mismatched-new-delete)

target_link_libraries(postern_gateway PRIVATE dep::zlib dep::zstd dep::brotli dep::brotli_common)

# The report's page is compiled in.
set(page_parts "")
foreach(part html css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.${part})
  file(READ report/page.${part} text)
  string(APPEND page_parts "constexpr std::string_view page_${part} = R\"page(${text})page\";\n")
endforeach()
file(CONFIGURE OUTPUT generated/page.inc CONTENT "@page_parts@" @ONLY)
target_include_directories(postern_gateway PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(hub/server)
