#include "gateway/hub/protocol/layer.h"

#include <utility>

#include <fmt/core.h>

#include "policy/ir/hub_approvers.h"

namespace postern::gateway::hub {

policy::HubText layer_of(RuleSet rules) {
  std::vector<std::pair<std::string, std::string>> roster;
  for (const auto& [handle, keys] : rules.approvers) {
    if (keys.empty()) roster.emplace_back(handle, "");
    for (const std::string& key : keys) roster.emplace_back(handle, key);
  }
  return {.entry = rules.entry,
          .roster = policy::roster_text(roster),
          .read = [files = std::move(rules.files)](const std::string& name, std::size_t /*limit*/) {
            const auto found = files.find(name);
            if (found == files.end()) throw grammar::BadValue(fmt::format("the rule set has no file {}", name));
            return found->second;
          }};
}

}  // namespace postern::gateway::hub
