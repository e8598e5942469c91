// The pieces of a tar archive, in GNU's format. Nothing here does I/O.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace postern::gateway::hub::tar {

// Of a regular file. `name` has at most 100 bytes, and `time` is in seconds since 1970.
std::string header(std::string_view name, std::uint64_t size, std::uint64_t time);
// What follows a file's bytes.
std::string padding(std::uint64_t size);
std::string file(std::string_view name, std::string_view bytes, std::uint64_t time);
std::string ending();

}  // namespace postern::gateway::hub::tar
