// Brings a gate's stored rules up to date. Any number of processes may do so at once.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "gateway/hub/client/client.h"
#include "gateway/hub/client/stored.h"
#include "policy/load/hub_layer.h"

namespace postern::gateway::hub {

// Asks the hub once. It neither reads nor writes the gate's files, and throws std::runtime_error.
HeldRules fetch_first_rules(Client& client);

// Asks the hub, takes its rule set if that is signed and newer, and stores how it went, well or not.
// Throws only if it cannot store that. `keeps_result` is asked first.
Contact sync(
    Client& client, std::chrono::milliseconds patience,
    const std::function<bool()>& keeps_result = [] { return true; });

// How long until the next sync of this gate, whichever of its processes made the last.
std::chrono::milliseconds until_next_sync(const std::optional<Contact>& contact);

// For a process that is about to load the policy. If a sync is due, it waits a moment for one. Null if the gate is not
// logged in.
std::shared_ptr<const policy::HubSource> open_rule_source(const std::filesystem::path& state);

// The same as Link::lockout, for a process that has no link.
std::optional<Refusal> find_lockout(const std::filesystem::path& state);

}  // namespace postern::gateway::hub
