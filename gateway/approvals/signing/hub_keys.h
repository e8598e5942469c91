// Which of a hub's approvers signed. The gate and `audit replay` both ask it of the policy, and never of the hub.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/approvals/ledger/terms.h"

namespace postern::gateway {

// The key that made `signature` over `text`. An SSH signature holds its key; a passkey's is tried with those of `name`.
std::optional<std::string> signing_key(const policy::Policy& policy, std::string_view name, std::string_view signature,
                                       std::string_view text);

// Empty unless the key is that of one of the hub's approvers.
std::string hub_holder_of(const policy::Policy& policy, std::string_view key);
bool has_hub_approvers(const policy::Policy& policy);
// One for each key.
std::vector<Person> hub_ssh_keys(const policy::Policy& policy);

}  // namespace postern::gateway
