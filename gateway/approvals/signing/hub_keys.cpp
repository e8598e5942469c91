#include "gateway/approvals/signing/hub_keys.h"

#include <algorithm>

#include "audit/approval/passkey_signature.h"
#include "audit/approval/signed_text.h"
#include "audit/approval/ssh_signature.h"
#include "policy/ir/hub_approvers.h"

namespace postern::gateway {

std::optional<std::string> signing_key(const policy::Policy& policy, std::string_view name, std::string_view signature,
                                       std::string_view text) {
  if (!audit::is_passkey_signature(signature)) return audit::ssh_signer(signature, audit::signature_namespace, text);
  const policy::Approver* approver = find_approver(policy, name);
  if (approver == nullptr) return std::nullopt;
  for (const std::string& key : keys_of(*approver)) {
    if (audit::passkey_signed(key, signature, text)) return key;
  }
  return std::nullopt;
}

std::string hub_holder_of(const policy::Policy& policy, std::string_view key) {
  for (const policy::Approver& approver : policy.approvers()) {
    if (is_from_hub(approver) && std::ranges::count(keys_of(approver), key) > 0) return approver.name;
  }
  return {};
}

bool has_hub_approvers(const policy::Policy& policy) {
  return std::ranges::any_of(policy.approvers(), policy::is_from_hub);
}

std::vector<Person> hub_ssh_keys(const policy::Policy& policy) {
  std::vector<Person> people;
  for (const policy::Approver& approver : policy.approvers()) {
    if (!is_from_hub(approver)) continue;
    for (const std::string& key : keys_of(approver)) {
      if (key.starts_with("ssh-")) people.push_back({approver.name, key});
    }
  }
  return people;
}

}  // namespace postern::gateway
