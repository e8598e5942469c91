// A commit of the store writes a dozen scattered pages and waits for the disk twice. So a busy writer makes each group
// of records durable with one write to the journal, and stores many groups at once a moment later.
//
// Until then readers add the entries to what the store has. Any other writer stores them before its own records, so the
// journal holds the entries of one writer only. A commit makes them all stale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "audit/os/file.h"
#include "audit/store/database.h"
#include "audit/store/log_folder.h"
#include "audit/tree/tree.h"

namespace postern::audit {

// What the journal has beyond the store.
struct JournalTail {
  std::uint64_t first = 0;  // The size of the store.
  std::vector<std::string> records;
  std::vector<std::string> hashes;  // As in Table::hashes.
  std::string checkpoint;           // It has their root. Its signature is for the caller to check.

  std::uint64_t end() const { return first + records.size(); }
  // Of the store and the tail together.
  Hash subtree(Transaction& transaction, Subtree subtree) const;
  void extend(JournalTail more);
};

// The entries in `bytes` that continue `tree`. It ends before the first entry that is stale or was not written whole.
JournalTail parse_journal(std::string_view bytes, Frontier tree);
JournalTail read_journal(const LogFolder& folder, Transaction& transaction);

// Writes the entries between two commits.
class JournalWriter {
 public:
  // Returns whether the entry is on disk, which it is not if the journal is full or fails.
  bool append(const LogFolder& folder, const JournalTail& entry);
  // Whether the journal holds what was appended here and nothing more, as long as the store has not changed.
  bool knows_the_journal() const { return used_ > 0; }

 private:
  std::unique_ptr<File> file_;
  std::size_t used_ = 0;
};

}  // namespace postern::audit
