// Whether a container that someone else started is fit to work in.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "sandbox/container/engine.h"
#include "sandbox/guest/guest.h"

namespace postern::sandbox::container {

struct Inspection {
  std::string id;
  pid_t pid = 0;  // Of its first process, as the host numbers it.
  std::string working_folder;
  std::vector<SharedFolder> mounts;  // The host's side is free of links.
};

// Throws grammar::BadValue unless the container runs on this machine, within reach, and has no way out of its own.
Inspection inspect(const Engine& engine, const std::string& name, const policy::Places& places);

}  // namespace postern::sandbox::container
