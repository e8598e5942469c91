#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace postern::gateway::hub {

// The last record that a page of a search showed, written TIME_LOG_SEQ.
struct SearchCursor {
  std::string time;
  std::int64_t log = 0;
  std::int64_t seq = 0;

  static std::optional<SearchCursor> parse(std::string_view text);
  std::string text() const;
};

}  // namespace postern::gateway::hub
