#include "audit/store/log_reader.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "audit/note/witnessed.h"
#include "audit/record/record.h"
#include "audit/store/damaged.h"
#include "audit/store/format.h"
#include "audit/store/last_checkpoint.h"

namespace postern::audit {
namespace {

// Writers wait while this much is copied.
constexpr std::size_t bytes_per_turn = 256 << 10;

}  // namespace

std::vector<std::string> LogReader::copy_values(Transaction& transaction, Table table, std::uint64_t first,
                                                std::uint64_t end) const {
  if (first >= tail_.first && first < size()) {
    const auto start = (table == Table::records ? tail_.records : tail_.hashes).begin();
    return {start + static_cast<std::ptrdiff_t>(first - tail_.first),
            start + static_cast<std::ptrdiff_t>(end - tail_.first)};
  }
  std::vector<std::string> values;
  std::size_t bytes = 0;
  transaction.scan(table, seq_key(first), [&](std::string_view key, std::string_view value) {
    if (key != seq_key(first + values.size()) || value.size() > max_record_bytes) return false;
    bytes += values.emplace_back(value).size();
    return first + values.size() < std::min(end, tail_.first) && bytes < bytes_per_turn;
  });
  if (values.empty()) throw DamagedLog(transaction.file(), fmt::format("has lost record {}", first));
  return values;
}

LogReader::LogReader(const LogFolder& folder)
    : witnessed_(read_witnessed(folder.witnessed_folder())), database_(folder.store_file(), Database::Mode::read) {
  // A proof's hashes lie far apart, and few pages of a large log are in memory.
  database_.set_read_ahead(false);
  Transaction transaction(database_);
  tail_ = read_journal(folder, transaction);
  check_not_replaced(folder, transaction, tail_);
  checkpoint_ = tail_.records.empty() ? read_checkpoint(transaction) : tail_.checkpoint;
  handovers_ = read_handovers(transaction);
  archived_ = read_archived(transaction);
}

void LogReader::read_records(const std::function<void(const Record&)>& take) {
  database_.set_read_ahead(true);
  for (std::uint64_t next = std::max(start_, archived_); next < size();) {
    std::vector<std::string> records;
    std::vector<std::string> hashes;
    {
      Transaction transaction(database_);
      if (read_archived(transaction) > next) {
        throw std::runtime_error("records were archived while they were being read\nTry again.");
      }
      records = copy_values(transaction, Table::records, next, size());
      hashes = copy_values(transaction, Table::hashes, next, next + records.size());
    }
    for (std::size_t i = 0; i < hashes.size(); ++i, ++next) take({records[i], hashes[i]});
  }
}

void LogReader::read_policy(const Hash& digest, const std::function<void(std::string_view)>& take) {
  database_.set_read_ahead(true);
  for (std::size_t offset = 0;;) {
    std::string piece;
    {
      Transaction transaction(database_);
      const auto json = transaction.get(Table::policies, digest.view());
      if (!json) throw DamagedLog(database_.file(), fmt::format("has lost the policy {}", digest.hex()));
      piece = json->substr(offset, bytes_per_turn);
    }
    if (piece.empty()) return;
    take(piece);
    offset += piece.size();
  }
}

TreeHead LogReader::signed_head(const VerifierKey& key) const {
  return verify_stored_checkpoint(checkpoint_, key, database_.file());
}

Checkpoint LogReader::cosigned_checkpoint() const {
  Checkpoint checkpoint = Checkpoint::parse(checkpoint_);
  for (const Checkpoint& cosigned : witnessed_) checkpoint.add_signatures_of(cosigned);
  return checkpoint;
}

Proof LogReader::inclusion_proof(std::uint64_t seq, std::uint64_t size) {
  Transaction transaction(database_);
  return prove_inclusion(seq, size, [&](Subtree wanted) { return tail_.subtree(transaction, wanted); });
}

Hash LogReader::subtree(Subtree subtree) {
  Transaction transaction(database_);
  return tail_.subtree(transaction, subtree);
}

SubtreeHashes LogReader::subtrees() {
  return [this](Subtree wanted) { return subtree(wanted); };
}

Gap LogReader::gap(std::uint64_t first, std::uint64_t limit) {
  const Subtree widest = largest_subtree(first, limit);
  return {first, widest.last + 1, subtree(widest)};
}

std::optional<Gap> LogReader::next_gap(std::uint64_t first, std::uint64_t limit) {
  if (first >= archived_) return std::nullopt;
  return gap(first, std::min(limit, archived_));
}

std::optional<std::string> LogReader::record(std::uint64_t seq) {
  if (seq >= size()) return std::nullopt;
  Transaction transaction(database_);
  if (seq < read_archived(transaction)) return std::nullopt;
  return copy_values(transaction, Table::records, seq, seq + 1).front();
}

std::vector<std::string> LogReader::records_from(std::uint64_t first) {
  Transaction transaction(database_);
  return copy_values(transaction, Table::records, first, size());
}

}  // namespace postern::audit
