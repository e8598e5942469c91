// The hub's gates, and the tokens that enrol them. A refusal is an HttpError.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "gateway/hub/server/http/message.h"
#include "gateway/hub/server/hub.h"

namespace postern::gateway::hub {

inline constexpr std::chrono::days max_token_life{30};

struct TokenTerms {
  std::optional<std::string> name;   // Without it, the gate names itself.
  std::optional<std::string> owner;  // Makes it a CI gate, whose runs belong to this person.
  std::chrono::seconds life = std::chrono::hours(24);
  std::string made_by;
};

// {"token", "expires"}. Only its digest is kept.
nlohmann::json make_token(Hub& hub, const TokenTerms& terms);

// Uses the token up. A gate that had logged out gets its old id back.
CallingGate enrol(Hub& hub, const std::string& token, const std::string& name, const audit::VerifierKey& key);

// For ever: its key can never enrol again.
void revoke(Hub& hub, std::int64_t gate, const std::string& by);

// {"gates", "next"}: at most 1,000, in the order of their ids.
nlohmann::json list_gates(Hub& hub, std::int64_t after);

}  // namespace postern::gateway::hub
