#include "gateway/gate/enforcement.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "gateway/network/chain.h"
#include "gateway/proxy/tls/trust.h"
#include "policy/ir/setting.h"
#include "policy/net/added_ca.h"

namespace postern::gateway {
namespace {

using policy::Rule;
using policy::RuleKind;
using policy::Setting;
using policy::Verdict;
using State = Enforcement::State;

Enforcement missing(std::string why) { return {State::missing, "nothing", std::move(why)}; }

Enforcement no_sandbox() { return {State::elsewhere, "nothing", "there is no sandbox"}; }

Enforcement text_only() {
  return {State::enforced, "text", "only: shell text and file calls are checked, but a program can open any file"};
}

Enforcement of_file_rule(const Rule& rule, Wall wall) {
  const auto has_wildcard = [](const policy::Pattern& pattern) {
    const policy::PathGlob& glob = std::get<policy::FilePattern>(pattern).glob;
    return std::string_view(glob.text()).substr(glob.fixed_prefix().size()) != "/**";
  };
  std::string remark = rule.verdict == Verdict::ask ? "as a deny, since it cannot pause to ask" : "";
  if (std::ranges::any_of(rule.matcher.patterns, has_wildcard)) {
    remark.append(remark.empty() ? "" : "; ").append("on the paths that exist when the run starts");
  }
  if (wall == Wall::sandbox) return {State::enforced, "sandbox", remark};
  const auto reaches_further = [](const policy::Pattern& pattern) {
    return std::get<policy::FilePattern>(pattern).anchor != policy::Anchor::workspace;
  };
  if (std::ranges::any_of(rule.matcher.patterns, reaches_further)) {
    remark.append(remark.empty() ? "" : "; ").append("the host's paths that it does not share stay out of reach");
  }
  return {State::enforced, wall == Wall::container ? "container" : "microvm", remark};
}

Enforcement of_added_authorities(const policy::Settings& settings) try {
  for (const std::string& entry : settings.list(Setting::network_ca))
    certificates_in(policy::AddedCa::parse(entry).file);
  return {};
} catch (const std::runtime_error& problem) {
  return missing(problem.what());
}

Enforcement of_capture(Wall wall) {
  if (wall == Wall::sandbox || wall == Wall::container) return {};
  if (wall == Wall::microvm) return missing("a microVM cannot enforce `network.capture`");
  if (wall == Wall::running_container) return missing("a running container cannot enforce `network.capture`");
  return no_sandbox();
}

// The proxy and the guard still judge what comes to them, but nothing makes the command come.
Enforcement without_sandbox(Enforcement confined, Wall wall) {
  if (confined.by == "sandbox" || (confined.by == "guard" && wall == Wall::unguarded)) return no_sandbox();
  if (confined.by != "proxy" && confined.by != "guard") return confined;
  return {State::enforced, "advisory", "since there is no sandbox"};
}

}  // namespace

Enforcement enforcement_of(const Rule& rule, const policy::Policy& policy, Wall wall) {
  if (wall == Wall::unconfined || wall == Wall::unguarded) {
    return without_sandbox(enforcement_of(rule, policy, Wall::sandbox), wall);
  }
  if (wall == Wall::local) {
    return is_file(rule.kind) ? text_only() : enforcement_of(rule, policy, Wall::unconfined);
  }
  if (is_network(rule.kind)) return {State::enforced, "proxy"};
  if (wall == Wall::proxy_only) return no_sandbox();
  if (is_file(rule.kind) && wall == Wall::running_container) return text_only();
  if (is_file(rule.kind) && !policy.settings().enabled(Setting::sandbox_files)) {
    return {State::elsewhere, "nothing", "since `sandbox.files` is off"};
  }
  if (is_file(rule.kind)) return of_file_rule(rule, wall);
  if (rule.kind == RuleKind::tool) return {State::enforced, "hook", "if the agent has `postern hook` installed"};
  return {State::enforced, "guard"};
}

Enforcement enforcement_of(Setting setting, const policy::Policy& policy, Wall wall) {
  const policy::Settings& settings = policy.settings();
  if (setting == Setting::default_exec && settings.verdict(setting) != Verdict::allow) {
    return wall == Wall::proxy_only ? no_sandbox() : Enforcement{State::enforced, "guard"};
  }
  if (settings.has_default(setting)) return {};
  if (setting == Setting::network_ca) return of_added_authorities(settings);
  if (setting == Setting::network_capture) return of_capture(wall);
  if (setting == Setting::sandbox_local_binding && wall == Wall::microvm) {
    return missing("a microVM cannot enforce `sandbox.local_binding = false`");
  }
  return {};
}

std::vector<std::string> enforcers(const policy::Policy& policy, Wall wall) {
  std::vector<std::string> result;
  result.reserve(policy.rules().size());
  for (const Rule& rule : policy.rules()) result.push_back(enforcement_of(rule, policy, wall).by);
  return result;
}

void require_enforceable(const policy::Policy& policy, Wall wall) {
  constexpr std::size_t longest_text = 100;
  std::string problems;
  const auto note = [&](const policy::Origin& origin, const Enforcement& enforcement) {
    if (enforcement.state != State::missing) return;
    problems += fmt::format("\n{}:{}: {}\n  {}", origin.file, origin.line, origin.text.substr(0, longest_text),
                            enforcement.remark);
  };
  for (const policy::SettingInfo& info : policy::setting_table()) {
    if (const auto& origin = policy.settings().origin(info.setting)) {
      note(*origin, enforcement_of(info.setting, policy, wall));
    }
  }
  if (!problems.empty()) throw std::runtime_error("the policy has statements that cannot be enforced:" + problems);
  const Chain with_its_logins(policy.settings());
}

}  // namespace postern::gateway
