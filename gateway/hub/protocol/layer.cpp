#include "gateway/hub/protocol/layer.h"

#include <utility>

#include <fmt/core.h>

#include "policy/ir/hub_approvers.h"

namespace postern::gateway::hub {

policy::HubText layer_of(RuleSet rules) {
  return {.entry = rules.entry,
          .roster = policy::roster_text(rules.approvers, rules.four_eyes),
          .read = [files = std::move(rules.files)](const std::string& name, std::size_t /*limit*/) {
            const auto found = files.find(name);
            if (found == files.end()) throw grammar::BadValue(fmt::format("the rule set has no file {}", name));
            return found->second;
          }};
}

}  // namespace postern::gateway::hub
