#pragma once

#include <cstdint>
#include <span>

#include "audit/record/moment.h"
#include "gateway/hub/server/db/database.h"
#include "gateway/hub/server/evidence/index_entry.h"

namespace postern::gateway::hub {

// With one COPY. No row gets a later time than `arrival`, so a gate's clock cannot call for a partition.
void add_record_rows(Connection& connection, std::int64_t log, std::span<const IndexEntry> entries,
                     audit::Moment arrival);

}  // namespace postern::gateway::hub
