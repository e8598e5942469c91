#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "audit/store/database.h"
#include "audit/store/journal.h"
#include "audit/tree/tree.h"
#include "audit/verify/evidence.h"

namespace postern::audit {

// The log as it was when the reader was made. It needs no key and changes no file. It holds no lock while it calls
// back, so a slow caller delays nobody.
class LogReader : public Evidence {
 public:
  explicit LogReader(const LogFolder& folder);

  std::string checkpoint() override { return checkpoint_; }
  void read_records(const std::function<void(const Record&)>& take) override;
  void read_policy(const Hash& digest, const std::function<void(std::string_view)>& take) override;
  Extent extent() override { return {.archived = archived_}; }
  std::optional<Gap> next_gap(std::uint64_t first, std::uint64_t limit) override;
  std::string handovers() override { return handovers_; }
  std::vector<Checkpoint> witnessed() override { return witnessed_; }

  // The seq that the next record will have. To follow a log, make a new reader and let it start there.
  std::uint64_t size() const { return tail_.end(); }
  void start_at(std::uint64_t seq) { start_ = seq; }

  // What the checkpoint says. Throws DamagedLog unless `key` signed it.
  TreeHead signed_head(const VerifierKey& key) const;
  // The checkpoint, with the cosignatures that it has.
  Checkpoint cosigned_checkpoint() const;
  // `size` is that of the tree in which to prove it.
  Proof inclusion_proof(std::uint64_t seq, std::uint64_t size);
  // For making other proofs.
  Hash subtree(Subtree subtree);
  SubtreeHashes subtrees();
  // The widest one that starts at `first` and does not pass `limit`.
  Gap gap(std::uint64_t first, std::uint64_t limit);
  // Nothing if it was archived, or is not written yet.
  std::optional<std::string> record(std::uint64_t seq);
  // The next 256 KiB or so. `first` must be a record that the store has.
  std::vector<std::string> records_from(std::uint64_t first);

 private:
  // The values of `first` to `end`, or of as many as fit in a turn. There is at least one.
  std::vector<std::string> copy_values(Transaction& transaction, Table table, std::uint64_t first,
                                       std::uint64_t end) const;

  std::vector<Checkpoint> witnessed_;  // Read first, so that none is later than the checkpoint.
  Database database_;
  std::string checkpoint_;
  std::string handovers_;
  std::uint64_t archived_ = 0;
  JournalTail tail_;
  std::uint64_t start_ = 0;
};

}  // namespace postern::audit
