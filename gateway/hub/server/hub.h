// What every handler and operator's command works with. All that lasts is in the database, so replicas are alike.
#pragma once

#include <cstdint>
#include <string>

#include "audit/note/key.h"
#include "gateway/hub/server/db/database.h"

namespace postern::gateway::hub {

struct HubKeys {
  audit::SigningKey signing;  // For rule sets, and for answers to gates.
  audit::SigningKey witness;  // For cosigning checkpoints.
};

class Hub {
 public:
  // Brings the database's tables up to date, and makes the hub's keys if it has none.
  Hub(const std::string& database_url, std::size_t max_connections);

  // Sets `url`, for the operator's commands too.
  void announce(const std::string& public_url);

  Database database;
  const HubKeys keys;
  // Where people and gates reach the hub, as in https://hub.example.com, with no last slash. An operator's command sees
  // that of the replica that started last; it is empty if none ever has.
  std::string url;
};

}  // namespace postern::gateway::hub
