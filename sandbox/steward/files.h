// The steward's file calls. The gate has followed each path's links and judged where they lead, so a link that is met
// here was made since then, and is refused. Paths are absolute and normal. Failures throw std::runtime_error.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sandbox/os/fd.h"

namespace postern::sandbox::steward {

// For `fchdir`.
Fd open_folder(const std::string& path);

struct FilePart {
  std::uint64_t file_size = 0;
  std::string bytes;
};

// Only from a regular file.
FilePart read_file(const std::string& path, std::uint64_t offset, std::size_t length);
// A reader sees the old content or the new, never a mix. Missing folders are made, and a file keeps its permissions.
void write_file(const std::string& path, std::string_view bytes);
// Nothing if it is missing.
std::optional<struct stat> status_of(const std::string& path);
// `mode` is R_OK or W_OK. For a missing path, it is asked of the nearest folder above.
void require_access(std::string path, int mode);

}  // namespace postern::sandbox::steward
