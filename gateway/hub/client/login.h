// Joining a hub and leaving it. Both throw std::runtime_error, with what to do next.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "gateway/hub/client/enrolment.h"

namespace postern::gateway::hub {

// The token is sent only to the hub whose keys it names. The gate is logged in only once it also has the rules.
// `name` counts unless the token has one; by default it is the machine's.
Enrolment log_in(const std::filesystem::path& state, const std::string& url, const std::string& token,
                 const std::optional<std::string>& name);

// Forgets the hub and its rules, and returns why the hub could not be told, if it could not.
std::optional<std::string> log_out(const std::filesystem::path& state);

}  // namespace postern::gateway::hub
