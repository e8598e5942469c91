// What every record has in common, and what ties an action to its outcome. The log gives the rest no meaning.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "audit/tree/hash.h"

namespace postern::audit {

inline constexpr std::uint64_t record_version = 1;
inline constexpr std::size_t max_record_bytes = 65535;
// What is left for a record's own members, with room to spare.
inline constexpr std::size_t max_members_bytes = max_record_bytes - 512;

inline constexpr std::string_view start_type = "start";
inline constexpr std::string_view end_type = "end";

struct RecordHead {
  std::uint64_t seq = 0;
  std::string time;
  std::string run;
  std::string type;
  std::optional<Hash> policy;
  bool found_dead = false;  // An `end` that a later run wrote.
  // The decision of a network action that was not denied. A hook only answers, and never learns an outcome.
  bool awaits_outcome = false;
  std::optional<std::uint64_t> approval;    // Of a decision: the record of the approval by which it goes on.
  std::optional<std::uint64_t> outcome_of;  // Of an outcome: its decision.
};

// `members` is JSON, as in `"a":1,"b":2`. The other texts need no escapes. Throws if the record is too long.
std::string write_record(std::uint64_t seq, std::string_view time, std::string_view run, std::string_view type,
                         std::string_view members);

// Reads a line that anybody may have written. Throws std::runtime_error with the cause if it is not a record.
RecordHead read_record(std::string_view line);

}  // namespace postern::audit
