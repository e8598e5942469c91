// What a change of policy means, over every action from now on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/analysis/example.h"
#include "policy/ir/policy.h"

namespace postern::policy::diff {

enum class Kind { verdict, approvers, approver, credential, setting };

std::string_view name_of(Kind kind);

// The statement that is responsible.
struct Cause {
  Origin origin;           // Its file is empty if there is no statement.
  bool is_in_old = false;  // It was taken out or rewritten.
};

struct Change {
  Kind kind = Kind::verdict;
  bool loosens = false;
  std::string name;  // Of the setting, the credential or the approver.
  std::string from;
  std::string to;
  Cause cause;
  std::optional<analysis::Example> example;  // For a change of verdict or of approvers. `check` has confirmed it.
  bool has_more = false;                     // The statement's later patterns were not looked at.
};

struct Undecided {
  Cause cause;
  bool out_of_budget = false;  // Otherwise something may be looser, and no example was found.
};

enum class Result { not_loosened, loosened, undecided };

struct Report {
  std::vector<Change> changes;  // Those that loosen come first.
  std::vector<Undecided> undecided;
  bool may_lack_tightenings = false;  // The budget ran out while they were looked for.

  Result result() const;
};

// Without a `budget` of steps, it takes one that grows with the policies.
Report compare(const Policy& before, const Policy& after, Time now, std::optional<std::uint64_t> budget = std::nullopt);

}  // namespace postern::policy::diff
