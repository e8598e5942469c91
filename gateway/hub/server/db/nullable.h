// Columns that may be NULL, as JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "gateway/hub/server/db/database.h"
#include "policy/ir/time.h"

namespace postern::gateway::hub {

inline nlohmann::json text_or_null(const Row& row, int column) {
  return row.is_null(column) ? nlohmann::json() : nlohmann::json(row.text(column));
}

inline nlohmann::json number_or_null(const Row& row, int column) {
  return row.is_null(column) ? nlohmann::json() : nlohmann::json(row.number(column));
}

inline nlohmann::json time_or_null(const Row& row, int column) {
  return row.is_null(column) ? nlohmann::json() : nlohmann::json(policy::time_text(row.time(column)));
}

}  // namespace postern::gateway::hub
