postern_library(audit nlohmann_json::nlohmann_json dep::lmdb dep::sodium dep::crypto Threads::Threads)

# Most of `verify` is the JSON lexer, which otherwise makes a call for each byte.
target_compile_options(postern_audit PRIVATE
  $<$<CXX_COMPILER_ID:GNU>:--param=max-inline-insns-single=300 --param=inline-unit-growth=200>)
