// The hub's rule sets. Each has the next serial, and none is ever changed.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "gateway/hub/protocol/rule_set.h"
#include "gateway/hub/server/hub.h"

namespace postern::gateway::hub {

// It has no rules, so that a gate can enrol before any are published.
void issue_first_rule_set(Connection& connection, const HubKeys& keys);

RuleSet current_rule_set(Connection& connection, const HubKeys& keys);

// Signs and stores a copy of the current rule set, as `change` leaves it, unless that is the same. It must be called in
// a transaction, and `change` runs under the lock that puts all issuers in one order. Returns the set now in force.
RuleSet issue_rule_set(Connection& connection, const HubKeys& keys, const std::string& issuer,
                       const std::function<void(RuleSet&)>& change);

}  // namespace postern::gateway::hub
