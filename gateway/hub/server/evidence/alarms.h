// A gate has at most one open alarm of each kind.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "gateway/hub/server/db/database.h"

namespace postern::gateway::hub {

// `detail` must be safe to print.
void raise_alarm(Connection& connection, std::int64_t gate, std::string_view kind, const std::string& detail,
                 const std::optional<std::string>& checkpoint = std::nullopt);

// Raises an alarm for each gate that has gone silent, once for each silence, and closes those of gates that are back.
void sweep_silent_gates(Database& database);
std::chrono::seconds silent_after(Database& database);
void set_silent_after(Database& database, std::chrono::seconds time);

struct AlarmQuery {
  bool only_open = true;
  std::optional<std::int64_t> before;  // An alarm's id.
  std::optional<std::int64_t> limit;
};

// An array, the newest first.
nlohmann::json list_alarms(Database& database, const AlarmQuery& query);

}  // namespace postern::gateway::hub
