postern_library(cli postern_gateway CLI11::CLI11)
set_source_files_properties(main.cpp mcp.cpp PROPERTIES COMPILE_DEFINITIONS POSTERN_VERSION="${PROJECT_VERSION}")

add_executable(postern main.cpp static_fmt.cpp)
target_link_options(postern PRIVATE -static-libstdc++ -static-libgcc)
target_link_libraries(postern PRIVATE postern_cli)
