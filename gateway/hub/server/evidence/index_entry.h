// What the hub keeps beside a record so that it can be searched for. Nothing here does I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "audit/record/moment.h"
#include "audit/record/record.h"

namespace postern::gateway::hub {

// Each text is short and safe to print. One that the record does not have is empty.
struct IndexEntry {
  std::string_view record;
  std::uint64_t seq = 0;
  std::optional<audit::Moment> time;
  std::string run;
  std::string type;
  std::string verdict;
  std::string host;
  std::string person;
};

// `head` is what audit::read_record made of `record`, which is therefore JSON.
IndexEntry index_entry(std::string_view record, const audit::RecordHead& head);

}  // namespace postern::gateway::hub
