// Limits on attempts. They are counted in the database, so more replicas give a guesser no more tries.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "gateway/hub/server/db/database.h"

namespace postern::gateway::hub {

struct RateLimit {
  std::string_view name;  // It completes "too many ...", as in "attempts to sign in".
  std::int64_t attempts = 0;
  std::chrono::seconds window{0};  // From the first attempt.
};

// Counts an attempt, and throws HttpError 429 if it is one too many. It commits by itself, so that an attempt that
// fails still counts: call it while holding no connection.
void spend_attempt(Database& database, const RateLimit& limit, std::string_view subject);

// The subject that stands for a client's address. An IPv6 client can pick any address of its /64.
std::string network_of(const std::string& address);

}  // namespace postern::gateway::hub
