// What the `sandbox.*` settings ask of bubblewrap and of its stage.
#pragma once

#include <string>
#include <vector>

namespace postern::sandbox {

struct StageOptions {
  bool weaker_nesting = false;
  bool user_namespaces = false;
  bool host_sockets = false;
  bool names_sockets = false;
  bool local_binding = true;
};

struct SandboxOptions {
  StageOptions stage;
  std::vector<std::string> socket_paths;  // Absolute, and free of links.
  // More options for bubblewrap, after the mounts, and the descriptors that they name.
  std::vector<std::string> arguments;
  std::vector<int> descriptors;
};

}  // namespace postern::sandbox
