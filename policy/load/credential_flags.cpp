#include "policy/load/credential_flags.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/compile/rules.h"
#include "policy/ir/setting.h"

namespace postern::policy {
namespace {

constexpr std::string_view flag_name = "--credential";

const Credential* named_like(const Credential& flag, const std::vector<Credential>& credentials) {
  const auto found = std::ranges::find(credentials, flag.name, &Credential::name);
  return found != credentials.end() ? &*found : nullptr;
}

std::set<std::string> endpoints_of(const Credential& credential) {
  std::set<std::string> endpoints;
  for (const HostPattern& host : credential.hosts) {
    for (const std::uint16_t port : host.ports) endpoints.insert(fmt::format("{}:{}", host.text(), port));
  }
  return endpoints;
}

}  // namespace

Credential parse_credential_flag(std::string_view text) {
  const std::size_t at = text.find('@');
  Credential credential{.name = std::string(text.substr(0, at)),
                        .origin = {.file = std::string(flag_name), .text = fmt::format("{} {}", flag_name, text)}};
  try {
    check_variable_name(credential.name);
  } catch (const grammar::BadValue&) {
    // The likely slip is to give the value, so this quotes nothing.
    throw grammar::BadValue("--credential takes the name of a variable, and never its value",
                            "export the variable, then write `--credential NAME@HOST`");
  }
  if (at == std::string_view::npos) return credential;
  for (const std::string_view host : grammar::split(text.substr(at + 1), ", ")) {
    credential.hosts.push_back(parse_credential_host(host));
  }
  if (credential.hosts.empty()) throw grammar::BadValue(fmt::format("`{}` has no host after its `@`", text));
  return credential;
}

std::shared_ptr<const Policy> with_credentials(std::shared_ptr<const Policy> policy,
                                               const std::vector<Credential>& flags) {
  if (flags.empty() || policy->settings().withholds("credential")) return policy;
  Policy::Parts parts = policy->parts();
  for (const Credential& flag : flags) {
    if (!flag.hosts.empty() && named_like(flag, parts.credentials) == nullptr) parts.credentials.push_back(flag);
  }
  return std::make_shared<const Policy>(std::move(parts));
}

std::vector<Credential> credential_flags_in(const Policy& policy) {
  std::vector<Credential> flags = policy.credentials();
  std::erase_if(flags, [](const Credential& each) { return each.origin.file != flag_name || each.origin.line != 0; });
  return flags;
}

void require_credentials(const Policy& policy, const std::vector<Credential>& flags) {
  for (const Credential& flag : flags) {
    const Credential* bound = named_like(flag, policy.credentials());
    if (bound != nullptr && (flag.hosts.empty() || endpoints_of(flag) == endpoints_of(*bound))) continue;
    if (bound != nullptr) {
      const Origin& origin = bound->origin;
      const std::string place =
          origin.file == flag_name ? "another flag" : fmt::format("{}:{}", origin.file, origin.line);
      throw grammar::BadValue(fmt::format("{} binds the credential {} to other hosts", place, flag.name),
                              "name all of a credential's hosts in one place");
    }
    if (flag.hosts.empty()) {
      throw grammar::BadValue(
          fmt::format("the credential {} has no hosts", flag.name),
          fmt::format("write `--credential {0}@HOST`, or put `credential {0} for HOST` in the policy", flag.name));
    }
    const Origin& seal = *policy.settings().origin(Setting::sealed);
    throw grammar::BadValue(fmt::format("the seal at {}:{} refuses `{}`", seal.file, seal.line, flag.origin.text),
                            "only a `credential` statement beside the seal or above it can bind one");
  }
}

}  // namespace postern::policy
