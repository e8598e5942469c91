#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace postern::cli {

// A verdict or diagnostics, with `allow`, `error` and the like in colour if `stream` is a terminal that has it and
// NO_COLOR is not set.
std::string coloured_for(std::FILE* stream, std::string_view text);

// To standard error.
void print_diagnostics(std::string_view rendered);

}  // namespace postern::cli
