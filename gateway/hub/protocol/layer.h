#pragma once

#include "gateway/hub/protocol/rule_set.h"
#include "policy/load/hub_layer.h"

namespace postern::gateway::hub {

// A rule set as the text of the hub's layer.
policy::HubText layer_of(RuleSet rules);

}  // namespace postern::gateway::hub
