// For a sandbox that has only some of the host's folders, and nothing else.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/plan/paths.h"

namespace postern::sandbox {

struct SymbolicLink {
  std::string path;
  std::string target;
};

struct Excerpt {
  PathSet folders;  // Free of links. Each is at its own path, and the file rules apply in it.
  std::vector<SymbolicLink> links;
  PathMap<std::function<std::string(std::string_view)>> rewritten;  // Files that show another text than the host's.
};

}  // namespace postern::sandbox
