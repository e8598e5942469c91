#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/os/fd.h"

namespace postern::sandbox {

// An anonymous file that holds `content`, with its offset at the start.
Fd memory_file(std::string_view content = {});
// All of a file, whatever its offset.
std::string content_of(const Fd& file);

struct PipeEnds {
  Fd reader;
  Fd writer;
};
PipeEnds make_pipe(int flags = 0);
bool is_same_file(const Fd& one, const Fd& other);

// A close-on-exec copy that is not one of the standard three.
Fd duplicate(int fd);
void make_nonblocking(const Fd& file);

// Waits as long as it takes, also on a non-blocking descriptor. Returns false on an error.
bool write_all(int fd, std::string_view bytes);
// For a file that someone else has open, and may have filled or stopped: it never waits, and changes no flag.
// Returns whether all was written.
bool write_at_once(const Fd& file, std::string_view bytes);
bool becomes_readable(int fd, std::chrono::milliseconds patience);

// From this process's environment. Empty if it is not set.
std::string own_variable(const std::string& name);

// The words, each ended by a NUL.
std::string nul_terminated(const std::vector<std::string>& words);
// A list for exec, which points into `words`.
std::vector<char*> exec_list(std::vector<std::string>& words);

}  // namespace postern::sandbox
