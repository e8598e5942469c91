find_program(ANTLR_TOOL antlr4 REQUIRED)

# The generator's tables changed format in 4.10, and a runtime refuses the other side's.
execute_process(COMMAND ${ANTLR_TOOL} OUTPUT_VARIABLE banner)
string(REGEX MATCH "[0-9]+\\.[0-9]+" tool_version "${banner}")
if(EXISTS ${antlr_INCLUDE_DIR}/Version.h OR NOT tool_version VERSION_LESS 4.10)
  message(FATAL_ERROR "Postern needs an ANTLR generator and runtime from before 4.10; the generator is ${tool_version}")
endif()

set(output ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(generated "")
foreach(grammar gate/Gate graphql/GraphQL)
  cmake_path(GET grammar FILENAME name)
  cmake_path(GET grammar PARENT_PATH folder)
  set(sources ${output}/${name}Lexer.cpp ${output}/${name}Parser.cpp)
  set(headers ${output}/${name}Lexer.h ${output}/${name}Parser.h)
  add_custom_command(OUTPUT ${sources} ${headers}
    COMMAND ${ANTLR_TOOL} -Dlanguage=Cpp -no-listener -Werror -package postern::generated -o ${output} ${name}.g4
    COMMAND sed -i -f ../lazy_tables.sed ${sources}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder}
    DEPENDS ${grammar}.g4 lazy_tables.sed
    VERBATIM)
  list(APPEND generated ${sources} ${headers})
endforeach()

add_library(postern_generated_parser STATIC ${generated})
target_include_directories(postern_generated_parser SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(postern_generated_parser PUBLIC dep::antlr)
target_compile_options(postern_generated_parser PRIVATE -w)

postern_library(grammar)
target_link_libraries(postern_grammar PRIVATE postern_generated_parser nlohmann_json::nlohmann_json)
