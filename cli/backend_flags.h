// The flags that choose a wall and size it.
#pragma once

#include <optional>
#include <string>

#include "cli/arguments.h"
#include "gateway/run/backends.h"

namespace postern::cli {

class BackendFlags {
 public:
  BackendFlags() = default;
  explicit BackendFlags(gateway::Local local) : local_(local) {}

  void add_to(Command& command);

  // Throws on a bad value, and as gateway::choose_backend does.
  gateway::BackendChoice choose(const policy::Policy& policy) const;

 private:
  gateway::Local local_ = gateway::Local::refused;
  std::optional<std::string> backend_;
  std::optional<std::string> image_;
  std::optional<std::string> container_;
  std::optional<std::string> user_;
  std::optional<std::string> cpus_;
  std::optional<std::string> memory_;
  std::optional<std::string> tools_;
};

}  // namespace postern::cli
