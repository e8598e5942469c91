postern_library(gateway postern_sandbox postern_audit Boost::headers dep::nghttp2 dep::ssl dep::crypto)

# gcc 12 takes the `operator new` and `operator delete` of Asio's coroutine frames for a mismatch once one is inlined.
target_compile_options(postern_gateway PRIVATE -Wno-mismatched-new-delete)

target_link_libraries(postern_gateway PRIVATE dep::zlib dep::zstd dep::brotli dep::brotli_common)

# The report's page is compiled in.
postern_embed(postern_gateway page.inc report/assets/* "" NAME)

add_subdirectory(hub/server)
