#include "gateway/run/preflight.h"

#include <algorithm>

#include <fmt/core.h>

#include "gateway/network/chain.h"
#include "policy/decide/decide.h"
#include "policy/ir/setting.h"
#include "sandbox/bubblewrap/diagnosis.h"
#include "sandbox/bubblewrap/stage.h"
#include "sandbox/guest/guest.h"
#include "sandbox/mounts/host_files.h"

namespace postern::gateway {
namespace {

bool opens_host_loopback(const policy::Rule& rule) {
  return rule.verdict != policy::Verdict::deny && !rule.tighten_only &&
         std::ranges::any_of(rule.matcher.patterns, [](const policy::Pattern& pattern) {
           const auto* network = std::get_if<policy::NetworkPattern>(&pattern);
           return network != nullptr && network->host.names_loopback();
         });
}

bool maps_loopback(const HostMap& map) {
  return std::ranges::any_of(std::array{"localhost", "127.0.0.1", "[::1]"},
                             [&](const char* host) { return map.find(policy::Host::parse(host)) != nullptr; });
}

std::vector<std::string> secret_variables(const policy::Policy& policy) {
  std::vector<std::string> names = policy.settings().list(policy::Setting::env_deny);
  for (const policy::Credential& credential : policy.credentials()) names.push_back(credential.name);
  for (std::string& name : login_variables(policy.settings())) names.push_back(std::move(name));
  return names;
}

}  // namespace

Preflight::Preflight(const policy::Places& places, const policy::Loaded& loaded, const std::string& agent)
    : places_(places), loaded_(loaded), roots_(places.roots), policy_(*loaded.policy) {
  if (sandbox::is_inside_sandbox()) {
    throw sandbox::CannotStart("this is already inside `postern run`",
                               "run the command directly; the outer run's policy applies to it");
  }
  fields_.add("agent", agent);
}

bool Preflight::may_write(const std::string& path) const {
  const policy::FileAction write{.access = policy::Access::write, .paths = {path}, .roots = roots_};
  return policy::decide(policy_, {.subject = write, .time = time_, .fields = fields_}).verdict ==
         policy::Verdict::allow;
}

// Even where the command may not write, the workspace holds whatever its repository came with.
bool Preflight::is_exposed(const std::string& path) const {
  return policy::path_within(roots_.workspace, path) || may_write(path);
}

bool Preflight::could_be_planted(const std::string& path) const {
  const sandbox::Route route = sandbox::follow(sandbox::HostSnapshot(), path);
  return !route.end || is_exposed(*route.end) ||
         std::ranges::any_of(route.turns, [&](const std::string& turn) { return is_exposed(turn); });
}

sandbox::Site Preflight::site(sandbox::BackendOptions options) const {
  const auto path = host_.find("PATH");
  return {.places = places_,
          .loaded = loaded_,
          .options = std::move(options),
          .time = time_,
          .fields = fields_,
          .search_path = path != host_.end() ? path->second : "/usr/bin",
          .could_be_planted = [this](const std::string& file) { return could_be_planted(file); }};
}

std::string Preflight::directory(const sandbox::Guest* guest) const {
  std::error_code gone;
  const std::string current = std::filesystem::current_path(gone);
  const std::string& on_host = policy::path_within(roots_.workspace, current) ? current : roots_.workspace;
  return guest != nullptr ? guest->to_guest(on_host).value_or(guest->roots.workspace) : on_host;
}

std::vector<std::string> Preflight::environment(sandbox::Variables given, const HostMap& map,
                                                std::optional<std::uint16_t> host_port,
                                                const sandbox::Guest* guest) const {
  const policy::Settings& settings = policy_.settings();
  const sandbox::EnvironmentRules rules{
      .inherit = settings.enabled(policy::Setting::env_inherit),
      .passed = settings.list(policy::Setting::env_pass),
      .withheld = secret_variables(policy_),
      .given = std::move(given),
      .directory = directory(guest),
      .home = std::string(roots_.folder(policy::Anchor::home)),
      .is_writable = [&](const std::string& folder) { return may_write(folder); },
      .loopback_through_gate = std::ranges::any_of(policy_.rules(), opens_host_loopback) || maps_loopback(map),
      .host_port = host_port,
      .guest = guest != nullptr ? std::optional(guest->variables) : std::nullopt,
      .guest_port = guest != nullptr ? std::optional(guest->port) : std::nullopt};
  return sandbox::command_environment(host_, rules);
}

void require_usable_workspace(const policy::Roots& roots) {
  if (roots.workspace_is_writable()) return;
  throw grammar::BadValue(
      fmt::format("the workspace cannot be {}: the command could then change all of your home folder", roots.workspace),
      "go to the project's folder first, or name it with `--workspace DIR`");
}

}  // namespace postern::gateway
