// Checks single statements. Each function reports mistakes to `scope`, and returns what is left without them.
#pragma once

#include <vector>

#include "grammar/gate/syntax.h"
#include "policy/compile/scope.h"
#include "policy/ir/rule.h"

namespace postern::policy {

// The caller fills in origins and layers.
Rule compile_rule(const grammar::gate::Rule& written, const std::vector<std::string_view>& approvers, Scope& scope);
Exception compile_waiver(const grammar::gate::Waiver& written, const Rule& waived, Scope& scope);
Approver compile_approver(const grammar::gate::Approver& written, Scope& scope);
// The hub's layer may also give a passkey, or no key: then `key` is empty.
Approver compile_hub_approver(const grammar::gate::Approver& written, Scope& scope);
Credential compile_credential(const grammar::gate::Credential& written, Scope& scope);

// Throws grammar::BadValue.
HostPattern parse_credential_host(std::string_view text);

}  // namespace postern::policy
