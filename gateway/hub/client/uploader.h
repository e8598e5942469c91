// Sends a gate's log to its hub. The hub says where to go on, so an upload may be cut short anywhere.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "gateway/hub/client/client.h"

namespace postern::gateway::hub {

using UploadDeadline = std::optional<std::chrono::steady_clock::time_point>;

// Whether the hub has cosigned all that the log has now. It asks nobody.
bool is_uploaded(const Enrolment& enrolment);

// Returns how many records the hub has cosigned, which is at least all that the log had at the call. Throws
// Unreachable, or std::runtime_error if the hub refuses or the log cannot be read.
std::uint64_t upload_log(Client& client, UploadDeadline deadline = std::nullopt);

}  // namespace postern::gateway::hub
