// The registry of backends, and the choice among them.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gateway/gate/enforcement.h"
#include "sandbox/backend.h"

namespace postern::gateway {

struct BackendChoice {
  std::string name = "sandbox";  // One of the registry's.
  sandbox::BackendOptions options;

  Wall wall() const;
  std::unique_ptr<sandbox::Backend> make(const sandbox::Site& site) const;
};

// `local` is no wall at all, so only a command that judges each call offers it.
enum class Local { refused, offered };

// `named` comes from --backend. Without it the `backend` setting decides, or else an option that only a container has.
// Throws grammar::BadValue on an option that the backend cannot honour, and on a choice that the policy forbids.
BackendChoice choose_backend(const std::optional<std::string>& named, sandbox::BackendOptions options, Local local,
                             const policy::Policy& policy);

}  // namespace postern::gateway
