#pragma once

#include <optional>
#include <string>

#include "gateway/gate/rulebook.h"

namespace postern::gateway {

// Why an action does not happen. Each text is one line that is safe to print.
struct Refusal {
  enum class Kind { by_policy, not_recorded, hub_unavailable };

  Kind kind = Kind::by_policy;
  std::string action;
  std::string cause;
  std::string next_step;
  bool awaits_approval = false;  // Its request is still open, so a retry may go on.
};

// Nothing if the ruling lets the action go on.
std::optional<Refusal> refusal_of(const Ruling& ruling);

// The action in words that are safe to print, cut to fit a line.
std::string short_description(const policy::Action& action);

}  // namespace postern::gateway
