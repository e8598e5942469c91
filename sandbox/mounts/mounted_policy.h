// Some settings and flags are file rules to the mounts.
#pragma once

#include <string>
#include <vector>

#include "policy/load/load.h"

namespace postern::sandbox {

// The policy for a FileWall. It follows `sandbox.files`, and brings in each of `shown` even from a private folder.
// Postern's own files are closed by no rule, so they stay closed.
policy::Loaded as_mounts_see_it(policy::Loaded loaded, const std::vector<std::string>& shown);

// An allow for an absolute path and all that it holds, with "" for the root.
policy::Rule allowing(policy::RuleKind kind, const std::string& path);

}  // namespace postern::sandbox
