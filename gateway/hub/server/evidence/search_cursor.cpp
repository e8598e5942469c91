#include "gateway/hub/server/evidence/search_cursor.h"

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/record/moment.h"

namespace postern::gateway::hub {

std::optional<SearchCursor> SearchCursor::parse(std::string_view text) {
  const std::string_view time = audit::take_until(text, '_').value_or("");
  const auto log = audit::from_decimal(audit::take_until(text, '_').value_or(""));
  const auto seq = audit::from_decimal(text);
  if (!audit::read_record_time(time) || !log || !seq || *log > INT64_MAX || *seq > INT64_MAX) return std::nullopt;
  return SearchCursor{std::string(time), static_cast<std::int64_t>(*log), static_cast<std::int64_t>(*seq)};
}

std::string SearchCursor::text() const { return fmt::format("{}_{}_{}", time, log, seq); }

}  // namespace postern::gateway::hub
