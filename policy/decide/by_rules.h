#pragma once

#include "policy/decide/decide.h"

namespace postern::policy {

// As `decide`, but a file or a program that no rule matches is allowed. Shell text is judged so where a default would
// only be noise: for its paths, its built-in commands and its whole pipelines.
Decision decide_by_rules(const Policy& policy, const Action& action);

}  // namespace postern::policy
