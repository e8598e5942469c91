// Who must approve an action, and for how long an approval lasts.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "policy/decide/decide.h"

namespace postern::gateway {

struct Person {
  std::string name;
  std::string key;  // As `identity_of` gives it. Empty if the policy gives none, and then they cannot sign.

  auto operator<=>(const Person&) const = default;
};

// One `by`.
struct Need {
  unsigned count = 1;
  std::vector<Person> people;

  auto operator<=>(const Need&) const = default;
};

struct Terms {
  std::vector<Need> needs;         // Sorted. With none, the run's owner decides.
  std::vector<Person> requesters;  // Sorted. Both the Linux user and the name given to `--as`, if they are approvers.
  std::chrono::seconds expiry = std::chrono::seconds::max();
  bool needs_hub_approver = false;  // Any one, in the owner's place or beside the people that `needs` names.
  bool trusts_requester = false;    // Four eyes is off, and no rule has `by`.

  // Adds what one `ask` demands. `requester_names` need not be approvers.
  void add(const policy::Policy& policy, const policy::Decision& decision,
           const std::vector<std::string>& requester_names);
  // The last step on a gate of a hub. `starter` is the person whom the run belongs to.
  void add_hub(const std::string& starter, bool has_four_eyes);

  bool needs_signature() const { return needs_hub_approver || !needs.empty(); }
  // Null if no `by` names one.
  const Person* holder_of(std::string_view key) const;
  bool names(std::string_view name) const;
  bool is_requester(const Person& person) const;
  // Whether each `by` has enough people who could sign.
  bool can_be_met() const;
  // Whether an approval under these terms is also one under `other`.
  bool include(const Terms& other) const;

  bool operator==(const Terms&) const = default;
};

const policy::Approver* find_approver(const policy::Policy& policy, std::string_view name);

// What tells one signer from another: the key. A hub's person may have many, so for them it is made of the name.
std::string identity_of(const policy::Approver& approver);
std::string hub_identity(std::string_view name);
bool is_hub_identity(std::string_view identity);

}  // namespace postern::gateway
