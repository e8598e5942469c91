// A commit of the store writes a dozen scattered pages and waits for the disk twice. So a busy writer keeps its
// transaction open for a few milliseconds, and makes each group of records durable with one write to the journal.
//
// Nobody else gets the lock before that transaction is over, and once it is committed the entries are stale. They count
// only if the writer died first: then readers add them to what the store has, and the next writer stores them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/os/file.h"
#include "audit/store/database.h"
#include "audit/store/log_folder.h"

namespace postern::audit {

// What the journal has beyond the store.
struct JournalTail {
  std::vector<std::string> records;
  std::vector<std::string> hashes;  // As in Table::hashes.
  std::string checkpoint;           // It has their root. Its signature is for the caller to check.
};

// It ends before the first entry that is stale or was not written whole.
JournalTail read_journal(const LogFolder& folder, Transaction& transaction);

// The entries of one transaction.
class JournalWriter {
 public:
  explicit JournalWriter(const LogFolder& folder) : folder_(folder) {}

  // `lines` are the records from `first` on. Returns whether they are on disk, which they are not if the journal is
  // full or fails.
  bool append(std::uint64_t first, std::string_view lines, std::string_view checkpoint);

 private:
  const LogFolder& folder_;
  std::optional<File> file_;
  std::size_t used_ = 0;
};

}  // namespace postern::audit
