// Finds a machine's policy files, reads them and compiles them, layer by layer.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "grammar/text/diagnostic.h"
#include "policy/decide/action.h"
#include "policy/ir/policy.h"

namespace postern::policy {

class HubSource;

// Where things are on this machine. Every path but those in `policy_files` is absolute.
struct Places {
  Roots roots;
  std::filesystem::path state;  // $POSTERN_HOME. It need not exist yet.
  std::filesystem::path managed_folder;
  std::filesystem::path user_folder;
  std::vector<std::filesystem::path> policy_files;  // If there are any, they replace the user's folder.
  bool observes = false;                            // `--observe`
  std::shared_ptr<const HubSource> hub;             // Without it, the hub's layer is not looked for.

  std::filesystem::path project_folder() const;
};

// These two read the environment, and throw std::runtime_error if it does not say enough.
std::filesystem::path find_state_folder();
Places find_places(const std::filesystem::path& workspace, std::vector<std::filesystem::path> policy_files);

enum class ProjectTrust {
  no_project,
  trusted,
  untrusted,
  lapsed,  // It was trusted, and a file has changed since.
};

struct Loaded {
  std::shared_ptr<const Policy> policy;  // Null if there was any error.
  grammar::Diagnostics diagnostics;
  // Each file that was read, as an absolute path with its links unresolved. A run must not write them.
  std::vector<std::filesystem::path> files;
  // Files that were looked for and are missing, and the pin of `postern trust`. With `files`, all that a change
  // of the policy can come from.
  std::vector<std::filesystem::path> other_inputs;
  ProjectTrust project = ProjectTrust::no_project;
  std::vector<std::string> trusted_statements;  // From `trust_project` only: all that the project says.
};

Loaded load(const Places& places);

// Loads the project's layer as trusted and, if it has no error, pins it as it is now.
Loaded trust_project(const Places& places);

}  // namespace postern::policy
