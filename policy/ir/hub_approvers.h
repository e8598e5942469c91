// The people that a hub's rule set names. Unlike other approvers, each has any number of keys, passkeys among them.
//
// Such an approver's `key` is "hub:" and then the keys, sorted, with commas between. No other layer can write that.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "policy/ir/rule.h"

namespace postern::policy {

inline constexpr std::string_view hub_key_prefix = "hub:";
// In place of a key, for a person whom `by` may name and who cannot sign.
inline constexpr std::string_view no_key = "none";

bool is_from_hub(const Approver& approver);
// Of any approver.
std::vector<std::string> keys_of(const Approver& approver);
// Makes the approver one of the hub's. An empty key adds nothing.
void add_hub_key(Approver& approver, std::string_view key);

// What a rule set says of its people, as a file of the hub's layer. So it is part of each policy that the log keeps.
std::string roster_text(const std::map<std::string, std::vector<std::string>>& keys_by_name, bool four_eyes);

}  // namespace postern::policy
