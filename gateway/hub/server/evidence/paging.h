#pragma once

#include <cstdint>

#include "gateway/hub/server/http/message.h"

namespace postern::gateway::hub {

inline std::int64_t page_size(const Request& request) {
  const std::int64_t limit = request.query_number("limit").value_or(50);
  if (limit < 1 || limit > 200) throw HttpError(400, "`limit` must be from 1 to 200");
  return limit;
}

inline constexpr const char* limit_help = "How many at most, up to 200 (default: 50)";
inline constexpr const char* after_help = "The `next` of the page before";
inline constexpr const char* next_help = "For `after`, or null if this is known to be the last page";

}  // namespace postern::gateway::hub
