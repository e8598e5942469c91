include(GoogleTest)

add_library(shell_printer STATIC grammar/shell/printer.cpp)
target_link_libraries(shell_printer PUBLIC postern_grammar)
target_compile_options(shell_printer PRIVATE -O0)

# One test program for each library, from the folder of the same name.
foreach(library grammar policy audit sandbox gateway)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${library}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/grammar/shell/printer\\.cpp$")
  postern_join(sources)
  add_executable(${library}_test ${sources})
  target_link_libraries(${library}_test PRIVATE postern_${library} GTest::gmock_main dep::rapidcheck dep::re2)
  target_compile_definitions(${library}_test PRIVATE POSTERN_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  # Test code is large and runs briefly: optimising it would cost more than it saves.
  target_compile_options(${library}_test PRIVATE -O0)
  gtest_discover_tests(${library}_test TEST_PREFIX ${library}. DISCOVERY_MODE PRE_TEST
    PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 300)
endforeach()

target_link_libraries(grammar_test PRIVATE shell_printer postern_generated_parser)

# Through this, the end-to-end tests compare the shell parser with real shells.
add_executable(shell_reader e2e/support/shell_reader.cpp)
target_link_libraries(shell_reader PRIVATE shell_printer)
target_compile_options(shell_reader PRIVATE -O0)

file(GLOB benchmarks CONFIGURE_DEPENDS bench/*_bench.cpp)
foreach(source IN LISTS benchmarks)
  get_filename_component(target ${source} NAME_WE)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE postern_policy benchmark::benchmark_main)
endforeach()
target_link_libraries(evidence_bench PRIVATE postern_audit)
target_link_libraries(https_bench PRIVATE dep::ssl dep::crypto)
