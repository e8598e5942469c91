cmake_minimum_required(VERSION 3.25)
project(postern VERSION 0.1.0 LANGUAGES CXX)

option(POSTERN_TESTS "Build the tests and benchmarks" ON)
option(POSTERN_FUZZ "Link the fuzz targets with libFuzzer (needs clang)" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/join.cmake)
include(cmake/library.cmake)

add_subdirectory(grammar)
add_subdirectory(policy)
add_subdirectory(audit)
add_subdirectory(sandbox)
add_subdirectory(gateway)
add_subdirectory(cli)
add_subdirectory(packaging)

if(POSTERN_TESTS)
  enable_testing()
  add_subdirectory(fuzz)
  add_subdirectory(tests)
endif()
