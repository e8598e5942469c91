// On a gate of a hub, every run belongs to a person: the gate's owner, or whoever confirmed this Linux user's runs.
#pragma once

#include <string>
#include <vector>

#include "gateway/approvals/signing/requester.h"
#include "policy/load/load.h"

namespace postern::gateway::hub {

// The claim with that person, if the gate is logged in. Where nobody has confirmed yet, it shows a link and a code on
// stderr, and waits. Throws if it finds nobody. It comes before the policy is loaded, which may change meanwhile.
RequesterClaim with_starter(RequesterClaim claim, const policy::Places& places,
                            const std::vector<std::string>& command);

}  // namespace postern::gateway::hub
