// What a gate needs to join a hub: its address, and a token.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "audit/note/key.h"

namespace postern::gateway::hub {

inline constexpr std::chrono::seconds sync_interval{10};

// A hub's address in its one spelling: https://HOST[:PORT], or http:// for this machine. Throws grammar::BadValue.
std::string parse_hub_url(std::string_view text);

// A token is `postern1-SECRET-DIGEST`. The digest is of the hub's keys, so the gate knows which to pin.
std::string new_token(const audit::VerifierKey& hub, const audit::VerifierKey& witness);
bool is_token(std::string_view text);
bool token_names(std::string_view token, const audit::VerifierKey& hub, const audit::VerifierKey& witness);

// Up to 100 letters, digits and `._-@:/`.
bool is_gate_name(std::string_view text);

}  // namespace postern::gateway::hub
