// From a waiting `execve` to the actions that it stands for.
#pragma once

#include <string>
#include <vector>

#include "policy/decide/action.h"
#include "policy/ir/policy.h"
#include "sandbox/exec/attempt.h"

namespace postern::gateway {

struct Launch {
  // The program, then the interpreter of each script. The first word of each is true to its file.
  std::vector<policy::ExecAction> programs;
  // What the program may take itself for, going by the name that the caller gave it. A rule that refuses one of these
  // refuses the launch, but none of them needs to be allowed.
  std::vector<policy::ExecAction> guises;
};

// What says whether a program lies in a writable folder.
struct WriteRules {
  const policy::Policy& policy;
  const policy::Roots& roots;
  const std::string& agent;
};

Launch examine(const sandbox::ExecAttempt& attempt, const WriteRules& rules);

}  // namespace postern::gateway
