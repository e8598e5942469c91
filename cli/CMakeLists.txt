add_compile_definitions(POSTERN_VERSION="${PROJECT_VERSION}")
postern_library(cli postern_gateway CLI11::CLI11)

add_executable(postern main.cpp static_fmt.cpp)
target_link_options(postern PRIVATE -static-libstdc++ -static-libgcc)
target_link_libraries(postern PRIVATE postern_cli)

file(GLOB hub_sources CONFIGURE_DEPENDS hub/*.cpp)
postern_join(hub_sources)
add_executable(postern-hub ${hub_sources})
set_target_properties(postern-hub PROPERTIES POSTERN_SHARED_OPENSSL ON)
target_link_libraries(postern-hub PRIVATE postern_cli postern_hub_server)
