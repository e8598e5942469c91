// One try at an action that needs approval, and what follows from its rulings alone.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "audit/record/moment.h"
#include "gateway/approvals/ledger/terms.h"
#include "gateway/approvals/particulars.h"
#include "gateway/gate/gate.h"

namespace postern::gateway {

// A spent approval.
struct Grant {
  std::uint64_t use = 0;  // The seq of its record.
  std::string content;
  Terms terms;
};

struct Attempt {
  std::vector<Ruling> rulings;  // Once it is held, the asks come first.
  Particulars particulars;
  std::function<void(Admission)> done;
  std::vector<std::uint64_t> decisions;  // Each ruling's seq.
  std::optional<audit::Moment> deadline;
  Terms terms;

  // The rulings under `rulebook`. Nothing if it consults a field that the actions were made without.
  std::optional<std::vector<Ruling>> judge_again(const Gate& gate, const Rulebook& rulebook) const;
  // What every policy in force demands, since a change that may only tighten must not lift an earlier `by`.
  Terms demands(const Gate& gate, const Rulebook& rulebook, const std::vector<std::string>& requester_names) const;
  // A digest of all that a retry must repeat.
  std::string content(std::string_view secret) const;
  // Why nobody can be asked.
  std::optional<Refusal> obstacle() const;
  Refusal refusal(std::string cause, std::string next_step) const;
};

bool have_same_grounds(const std::vector<Ruling>& before, const std::vector<Ruling>& after);

// `flag` is from `--hold`. It cannot lengthen what a policy sets or seals.
std::chrono::seconds hold_time(const Rulebook& rulebook, std::optional<std::chrono::seconds> flag);

}  // namespace postern::gateway
