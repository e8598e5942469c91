// People's keys: passkeys, which sign in and approve, and SSH keys, which only approve.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "gateway/hub/server/hub.h"
#include "gateway/hub/server/people/webauthn.h"

namespace postern::gateway::hub {

// Throws HttpError if a passkey's counter has not gone up since its last signature.
void advance_counter(Connection& connection, std::int64_t key_id, std::uint32_t counter);
// Whether one of the person's present keys signed `message`. `signature` is a passkey's or `ssh-keygen -Y sign`'s.
// A passkey's counter is advanced.
bool accept_signature(Connection& connection, std::string_view handle, std::string_view signature,
                      std::string_view message);

// In base64.
std::vector<std::string> passkey_ids(Database& database, std::string_view handle);

// What the page needs to make a passkey for `handle`, and the passkey that it then sends.
nlohmann::json begin_passkey(Hub& hub, const std::string& handle);
NewPasskey finish_passkey(Hub& hub, const std::string& handle, const nlohmann::json& made);

// These belong inside `change_people`, and throw HttpError. Adding returns the key's id.
std::int64_t add_passkey(Connection& connection, std::string_view handle, const NewPasskey& passkey);
std::int64_t add_ssh_key(Connection& connection, std::string_view handle, std::string_view line);
void remove_key(Connection& connection, std::string_view handle, std::int64_t id);

}  // namespace postern::gateway::hub
