#include "policy/ir/hub_approvers.h"

#include <set>

#include <fmt/format.h>

#include "grammar/text/text.h"

namespace postern::policy {

bool is_from_hub(const Approver& approver) { return approver.key.starts_with(hub_key_prefix); }

std::vector<std::string> keys_of(const Approver& approver) {
  const std::string_view listed =
      std::string_view(approver.key).substr(is_from_hub(approver) ? hub_key_prefix.size() : 0);
  const std::vector<std::string_view> keys = grammar::split(listed, ",");
  return {keys.begin(), keys.end()};
}

void add_hub_key(Approver& approver, std::string_view key) {
  const std::vector<std::string> before = keys_of(approver);
  std::set<std::string_view> keys(before.begin(), before.end());
  if (!key.empty()) keys.insert(key);
  approver.key = fmt::format("{}{}", hub_key_prefix, fmt::join(keys, ","));
}

std::string roster_text(const std::map<std::string, std::vector<std::string>>& keys_by_name, bool four_eyes) {
  std::string text = fmt::format("postern 1\n\nset approval.four_eyes = {}\n", four_eyes);
  for (const auto& [name, keys] : keys_by_name) {
    if (keys.empty()) text += fmt::format("approver {} = \"{}\"\n", name, no_key);
    for (const std::string& key : keys) text += fmt::format("approver {} = \"{}\"\n", name, key);
  }
  return text;
}

}  // namespace postern::policy
