#include "policy/learn/observe.h"

#include <string>
#include <vector>

#include "policy/ir/setting.h"

namespace postern::policy {
namespace {

Rule allow(RuleKind kind, NetworkPattern pattern, std::string text) {
  return {.name = std::string(observing_rule),
          .verdict = Verdict::allow,
          .kind = kind,
          .matcher = {.patterns = {std::move(pattern)}},
          .origin = {.file = "command line", .line = 1, .text = std::move(text)}};
}

}  // namespace

std::shared_ptr<const Policy> observing(std::shared_ptr<const Policy> policy) {
  const Settings& settings = policy->settings();
  if (settings.withholds("allow") || settings.verdict(Setting::default_network) != Verdict::deny) return policy;

  // With a path, connections to the web's ports are inspected, and each request gets a record.
  const HostPattern web{HostPattern::Any{}, {80, 443}};
  Policy::Parts parts = policy->parts();
  std::vector<Rule>& rules = parts.rules;
  rules.push_back(allow(RuleKind::http, {web, PathGlob("/**")}, "allow http */**"));
  rules.push_back(allow(RuleKind::connect, {{HostPattern::Any{}}}, "allow connect * except *:80, *:443"));
  rules.back().exceptions.push_back({.matcher = {.patterns = {NetworkPattern{web}}}});
  return std::make_shared<const Policy>(std::move(parts));
}

}  // namespace postern::policy
