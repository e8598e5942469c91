// Random values that the hub hands out, and later wants back.
#pragma once

#include <string>
#include <string_view>

#include "gateway/hub/server/db/database.h"

namespace postern::gateway::hub {

// 256 bits, in hex.
std::string new_secret();
// What the database keeps of one, so that reading the tables lets nobody in.
std::string secret_digest(std::string_view secret);

// A challenge can be taken once, within five minutes, for the purpose that it was made for.
std::string issue_challenge(Database& database, std::string_view purpose);
// Throws HttpError 403 otherwise. It commits by itself, so a wrong answer uses the challenge up too.
void take_challenge(Database& database, std::string_view purpose, std::string_view challenge);

}  // namespace postern::gateway::hub
