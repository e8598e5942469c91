# Each NAME_fuzzer.cpp is a libFuzzer target with its corpus in corpus/NAME. In an ordinary build it is linked with
# replay.cpp instead, and ctest runs it over that corpus.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
add_library(fuzz_replay OBJECT replay.cpp)
target_link_libraries(fuzz_replay PRIVATE postern_options)

foreach(source IN LISTS fuzzers)
  get_filename_component(target ${source} NAME_WE)
  string(REPLACE "_fuzzer" "" name ${target})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE postern_policy)
  if(POSTERN_FUZZ)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${target} PRIVATE fuzz_replay)
    add_test(NAME corpus.${name} COMMAND ${target} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  endif()
endforeach()

target_link_libraries(body_fuzzer PRIVATE postern_gateway)
target_link_libraries(evidence_fuzzer PRIVATE postern_audit)
target_link_libraries(microvm_fuzzer PRIVATE postern_sandbox)
target_link_libraries(push_fuzzer PRIVATE postern_gateway)
target_link_libraries(shell_fuzzer PRIVATE shell_printer)
