#include "gateway/approvals/signing/requester.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "audit/approval/signed_text.h"
#include "gateway/approvals/signing/signer.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/decide/explain.h"
#include "policy/ir/setting.h"
#include "sandbox/os/user.h"

namespace postern::gateway {
namespace {

using grammar::BadValue;

Requester sign_start(const NamedPolicy& policy, const std::string& run, const std::string& name,
                     const std::optional<std::string>& key_file) {
  const policy::Approver* approver = find_approver(*policy.ir, name);
  if (approver == nullptr) {
    std::vector<std::string_view> names;
    for (const policy::Approver& known : policy.ir->approvers()) names.emplace_back(known.name);
    throw BadValue(fmt::format("--as {}: the policy has no such approver", name), grammar::suggest(name, names));
  }
  return {name, sign_as({name, approver->key}, key_file, audit::start_text(run, name, policy.canonical.digest))};
}

}  // namespace

Requester identify_requester(const NamedPolicy& policy, const std::string& run, const RequesterClaim& claim) {
  if (claim.confirmed) return *claim.confirmed;
  if (claim.name) return sign_start(policy, run, *claim.name, claim.key_file);
  if (claim.key_file) throw BadValue("--key needs `--as NAME`");
  const auto& rules = policy.ir->rules();
  const auto needing = std::ranges::find_if(rules, [](const policy::Rule& rule) {
    return !rule.quorums.empty() && (is_network(rule.kind) || rule.kind == policy::RuleKind::exec);
  });
  if (policy.ir->approvers().empty() && needing == rules.end()) return {};
  std::string user = sandbox::user_name(::getuid());
  if (find_approver(*policy.ir, user) != nullptr) return {.name = std::move(user)};
  if (needing == rules.end() || policy.ir->settings().enabled(policy::Setting::unattended)) return {};
  throw BadValue(fmt::format("{} needs approvers other than the requester, and no approver has the name of this Linux "
                             "user, {}",
                             policy::cite(*needing), sandbox::user_label(::getuid())),
                 "say who you are with `--as NAME`, which signs the start with that approver's SSH key");
}

}  // namespace postern::gateway
