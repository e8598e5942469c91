// A record as it was stored. Anybody may have written it, so each function throws std::exception on what it cannot use.
#pragma once

#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "audit/record/moment.h"
#include "policy/decide/action.h"
#include "policy/ir/policy.h"

namespace postern::gateway::replay {

using Json = nlohmann::json;

// A string, or the bytes of `{"b64": ...}`.
std::string stored_text(const Json& value);
audit::Moment stored_moment(const Json& value);

// The `action` of a decision that is not `attested`.
policy::Action stored_action(const Json& action);
bool has_withheld_value(const Json& action);

policy::Verdict stored_verdict(const Json& decision);
// They point into `logged`, the policy that the decision names.
std::vector<const policy::Rule*> stored_rules(const Json& decision, const policy::Policy& logged);

}  // namespace postern::gateway::replay
