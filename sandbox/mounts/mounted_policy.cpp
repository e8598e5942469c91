#include "sandbox/mounts/mounted_policy.h"

#include <memory>

#include "policy/ir/setting.h"

namespace postern::sandbox {

policy::Rule allowing(policy::RuleKind kind, const std::string& path) {
  return {.verdict = policy::Verdict::allow,
          .kind = kind,
          .matcher = {.patterns = {policy::FilePattern{policy::Anchor::root, policy::PathGlob(path + "/**")}}},
          .origin = {.file = "a setting or flag"}};
}

policy::Loaded as_mounts_see_it(policy::Loaded loaded, const std::vector<std::string>& shown) {
  const policy::Settings& settings = loaded.policy->settings();
  const bool follows_rules = settings.enabled(policy::Setting::sandbox_files);
  if (follows_rules && shown.empty()) return loaded;
  policy::Policy::Parts parts{.rules = loaded.policy->rules(), .settings = settings};
  if (!follows_rules) {
    std::erase_if(parts.rules, [](const policy::Rule& rule) { return rule.verdict != policy::Verdict::allow; });
    parts.rules.push_back(allowing(policy::RuleKind::write, ""));
  }
  for (const std::string& path : shown) parts.rules.push_back(allowing(policy::RuleKind::read, path));
  loaded.policy = std::make_shared<const policy::Policy>(std::move(parts));
  return loaded;
}

}  // namespace postern::sandbox
