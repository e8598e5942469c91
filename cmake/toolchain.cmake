set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Assertions stay on: a broken invariant must stop the gate, not let an action through.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-fstack-protector-strong -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections,--as-needed,-z,relro,-z,now)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

if(POSTERN_FUZZ)
  # Warnings are for the ordinary build: clang finds some in the headers of gcc's library.
  add_compile_options(-w -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

add_library(sanitizer_options OBJECT tests/sanitizer_options.cpp)
if(POSTERN_SANITIZE)
  # Under a sanitizer, gcc warns of faults that are not there.
  add_compile_options(-Og -g1 -w -fsanitize=${POSTERN_SANITIZE} -fno-sanitize-recover=all)
  # Relocating UBSan's tables would take a tenth of a second at each start.
  add_link_options(-no-pie -fsanitize=${POSTERN_SANITIZE} -static-libasan -static-libubsan -static-libtsan)
  link_libraries($<TARGET_OBJECTS:sanitizer_options>)
endif()

add_library(postern_options INTERFACE)
target_include_directories(postern_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(postern_options INTERFACE
  -Wall -Wextra -Wconversion -Wno-sign-conversion -Wshadow -Wnon-virtual-dtor -Wimplicit-fallthrough -Werror
  # Designated initialisers leave members out on purpose.
  -Wno-missing-field-initializers
  # gcc 12 reports overlaps in std::string's operator+ that cannot happen (bug 105329).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
  # It takes a source file that is joined to others for a header.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
