// What makes each rule hold. No rule is silently inert, and none is enforced by half.
#pragma once

#include <string>
#include <vector>

#include "policy/ir/policy.h"

namespace postern::gateway {

enum class Wall {
  sandbox,            // postern run
  container,          // A new one, from an image.
  running_container,  // One that someone else started, and whose mounts stay as they are.
  microvm,
  local,       // postern mcp, with no wall
  proxy_only,  // postern proxy
  unconfined,  // postern run, with no sandbox
  unguarded,   // The same, where the kernel refuses the exec guard too.
};

struct Enforcement {
  enum class State {
    enforced,
    elsewhere,  // It is about something that never passes this wall.
    missing,    // It is a setting that cannot be enforced, so the gate does not start.
  };

  State state = State::enforced;
  std::string
      by;  // One word: "proxy", "sandbox", "container", "microvm", "guard", "hook", "text", "advisory" or "nothing".
  std::string remark;  // What a user should know, or why it is not enforced.
};

Enforcement enforcement_of(const policy::Rule& rule, const policy::Policy& policy, Wall wall);
// For a setting that has been changed from its default.
Enforcement enforcement_of(policy::Setting setting, const policy::Policy& policy, Wall wall);

// Enforcement::by, for each of the policy's rules.
std::vector<std::string> enforcers(const policy::Policy& policy, Wall wall);

// Throws std::runtime_error with a line for each statement that cannot be enforced.
void require_enforceable(const policy::Policy& policy, Wall wall);

}  // namespace postern::gateway
