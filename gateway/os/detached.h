#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace postern::gateway {

// Starts this program with `words` on the state folder `state`. It has a session of its own and none of our descriptors
// but `input`, so no terminal or pipe waits for it. Throws std::system_error.
pid_t start_detached(std::vector<std::string> words, const std::filesystem::path& state, int input);

}  // namespace postern::gateway
