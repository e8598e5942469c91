#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace postern::sandbox {

// The interpreter that Linux starts for a file that begins with these bytes, then its one argument if it has one.
// Empty if the file is not a script. `start` is what the kernel reads, with NULs past the file's end.
std::vector<std::string> interpreter_words(std::string_view start);

}  // namespace postern::sandbox
