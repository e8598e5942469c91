// A copy of the last checkpoint, kept outside the log's folder. It shows when that folder is lost, or is swapped for
// an older copy or another log, and tells a damaged journal from one whose last write was cut short. It is read and
// written under the store's lock.
#pragma once

#include <string_view>

#include "audit/store/database.h"
#include "audit/store/journal.h"
#include "audit/store/log_folder.h"

namespace postern::audit {

// Call it once the checkpoint is on disk. It does not wait for the disk and never fails, so the copy may lag.
void remember_checkpoint(const LogFolder& folder, std::string_view checkpoint);
// Throws DamagedLog unless the store and the journal's `tail` hold all that the copy covers.
void check_not_replaced(const LogFolder& folder, Transaction& transaction, const JournalTail& tail);

}  // namespace postern::audit
