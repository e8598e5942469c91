// The podman or docker client.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sandbox/backend.h"
#include "sandbox/os/child.h"

namespace postern::sandbox::container {

using Words = std::vector<std::string>;

class Engine {
 public:
  // The one that POSTERN_CONTAINER_ENGINE names; or else podman, or else docker. Throws grammar::BadValue.
  explicit Engine(const Site& site);

  const std::string& name() const { return name_; }
  bool is_podman() const { return name_ == "podman"; }
  // As in "podman (/usr/bin/podman)".
  std::string description() const;

  // It gets only those of the host's variables that tell it where its own things are.
  Child start(const Words& words) const;

 private:
  std::string name_;
  Words front_;  // The program, and its options for this machine.
  Words environment_;
};

// Whether an engine's output has this lower-case phrase, in any case.
bool says(std::string_view output, std::string_view phrase);
// The last lines of an engine's output, each on an indented line of its own and safe to print.
std::string last_lines(std::string_view output);

// `postern-` and a random word.
std::string unique_name();

}  // namespace postern::sandbox::container
