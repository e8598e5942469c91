postern_library(sandbox postern_policy dep::seccomp dep::lzma)
