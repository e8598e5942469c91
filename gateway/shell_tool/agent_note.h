// `postern show --for-agent`: the policy as a note for a model's prompt.
#pragma once

#include <string>

#include "policy/decide/action.h"
#include "policy/ir/policy.h"

namespace postern::gateway {

enum class Tools {
  shell,    // Each command is a run of its own, and some may leave the sandbox.
  lasting,  // All share one environment.
};

// Under 8 KiB however large the policy is, and safe to print.
std::string agent_note(const policy::Policy& policy, const policy::Roots& roots, policy::Time time,
                       Tools tools = Tools::shell);

}  // namespace postern::gateway
