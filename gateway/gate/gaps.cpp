#include "gateway/gate/gaps.h"

#include "policy/ir/setting.h"

namespace postern::gateway {

std::vector<policy::lint::Gap> find_gaps(const policy::Policy& policy, Wall wall) {
  std::vector<policy::lint::Gap> gaps;
  const auto note = [&](const policy::Origin& origin, const Enforcement& enforcement) {
    if (enforcement.state == Enforcement::State::enforced) return;
    std::string_view why = enforcement.remark;
    if (constexpr std::string_view since = "since "; why.starts_with(since)) why.remove_prefix(since.size());
    gaps.push_back({origin, std::string(why)});
  };
  for (const policy::SettingInfo& info : policy::setting_table()) {
    // Whether the files of `network.ca` can be read is a fact about one machine.
    const auto& origin = policy.settings().origin(info.setting);
    if (origin && info.setting != policy::Setting::network_ca)
      note(*origin, enforcement_of(info.setting, policy, wall));
  }
  for (const policy::Rule& rule : policy.rules()) note(rule.origin, enforcement_of(rule, policy, wall));
  return gaps;
}

}  // namespace postern::gateway
