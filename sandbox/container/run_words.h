// The command line that makes a new container. Nothing of the command's, and no variable's value, is on it.
#pragma once

#include <string>
#include <vector>

#include "sandbox/container/engine.h"
#include "sandbox/guest/guest.h"

namespace postern::sandbox::container {

inline constexpr unsigned max_processes = 1024;

struct Blueprint {
  std::string name;
  std::string image;
  std::string door;  // The host's path.
  std::vector<SharedFolder> shared;
};

// Throws grammar::BadValue if the engine would ignore one of `options`.
Words run_words(const Engine& engine, const Blueprint& blueprint, const BackendOptions& options);

}  // namespace postern::sandbox::container
