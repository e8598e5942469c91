#include "audit/store/log_writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>
#include <vector>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/note/key_chain.h"
#include "audit/record/moment.h"
#include "audit/record/notices.h"
#include "audit/record/record.h"
#include "audit/store/damaged.h"
#include "audit/store/format.h"
#include "audit/store/last_checkpoint.h"

namespace postern::audit {
namespace {

constexpr std::size_t run_id_bytes = 8;

// A live run holds a lock on one byte of the log's folder, which its id picks. The kernel lets go of it however the
// process ends, and unlike a process id it means the same in every container and after a restart.
struct flock presence_lock(std::string_view run_id, short type) {
  std::uint64_t number = 0;
  std::from_chars(run_id.data(), run_id.data() + run_id.size(), number, 16);
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(number >> 2), .l_len = 1};
}

bool is_alive(const File& folder, std::string_view run_id) {
  auto lock = presence_lock(run_id, F_WRLCK);
  if (::fcntl(folder.fd(), F_OFD_GETLK, &lock) < 0) folder.fail("test a lock on");
  return lock.l_type != F_UNLCK;
}

}  // namespace

LogWriter::LogWriter(const LogFolder& folder)
    : folder_(folder),
      key_(folder.read_key()),
      database_(folder.store_file(), Database::Mode::write),
      run_id_(to_hex(random_bytes(run_id_bytes))),
      presence_(folder.path(), O_RDONLY | O_DIRECTORY) {
  auto lock = presence_lock(run_id_, F_RDLCK);
  if (::fcntl(presence_.fd(), F_OFD_SETLK, &lock) < 0) presence_.fail("lock");
  Transaction transaction(database_);
  catch_up(transaction);
}

bool LogWriter::catch_up(Transaction& transaction) {
  const std::string_view stored = read_checkpoint(transaction);
  const bool is_same_store = !checkpoint_.empty() && stored == checkpoint_;
  if (is_same_store && is_store_behind() && journal_.knows_the_journal()) {
    check_not_replaced(folder_, transaction, journaled_);
    return false;
  }
  JournalTail tail = read_journal(folder_, transaction);
  check_not_replaced(folder_, transaction, tail);
  if (is_same_store && tail.records.empty() && !is_store_behind()) return false;

  if (!read_handovers(transaction).empty()) follow_key(stored);
  Frontier tree = read_signed_tree(transaction, key_.verifier());
  if (!tail.records.empty()) verify_stored_checkpoint(tail.checkpoint, key_.verifier(), folder_.journal_file());
  for (const std::string& record : tail.records) tree.append(leaf_hash(record));

  if (tree.size() < tree_.size()) throw DamagedLog(transaction.file(), "was replaced by an older copy");
  const Frontier known(0, tree_.size(), [&](Subtree subtree) { return tail.subtree(transaction, subtree); });
  if (known.root() != tree_.root()) throw DamagedLog(transaction.file(), "was replaced by a copy with other records");
  take_checkpoint(std::string(stored), std::move(tree), std::move(tail));
  return true;
}

void LogWriter::take_checkpoint(std::string checkpoint, Frontier tree, JournalTail journaled) {
  checkpoint_ = std::move(checkpoint);
  tree_ = std::move(tree);
  journaled_ = std::move(journaled);
  journal_ = JournalWriter();
}

void LogWriter::follow_key(std::string_view checkpoint) {
  if (Checkpoint::parse(checkpoint).note().names(key_.verifier())) return;
  SigningKey key = folder_.read_key_of(checkpoint);
  if (key.verifier() != folder_.read_key().verifier()) {
    std::filesystem::rename(folder_.next_key_file(), folder_.key_file());
    sync_folder(folder_.path());
  }
  key_ = std::move(key);
}

// The new key is on disk before it signs, and the old one until then, so a crash at any point leaves the one needed.
VerifierKey LogWriter::rotate_key() {
  Batch batch(*this);
  const SigningKey next = SigningKey::generate(key_.verifier().name());
  replace_file(folder_.next_key_file(), next.secret_text() + '\n', S_IRUSR | S_IWUSR);
  sync_folder(folder_.path());

  batch.add(key_type, key_members(key_.verifier().text(), next.verifier().text()));
  const TreeHead head{batch.tree_.size(), batch.tree_.root()};
  const std::string checkpoint = sign_checkpoint(head, next);
  Transaction& transaction = batch.transaction_;
  write_handovers(transaction, std::string(read_handovers(transaction)) + sign_handover(head, key_, next));
  batch.commit_with(checkpoint);
  follow_key(checkpoint);
  return next.verifier();
}

LogWriter::Batch::Batch(LogWriter& writer)
    : writer_(writer),
      transaction_(writer.database_),
      needs_store_(writer.catch_up(transaction_)),
      tree_(writer.tree_),
      added_{.first = tree_.size()} {}

std::uint64_t LogWriter::Batch::add(std::string_view type, std::string_view members) {
  if (type == start_type) end_dead_runs();
  return append(writer_.run_id_, type, members);
}

std::uint64_t LogWriter::Batch::append(std::string_view run, std::string_view type, std::string_view members) {
  const std::uint64_t seq = tree_.size();
  if (time_.empty()) time_ = record_time(moment_now());
  const std::string& record = added_.records.emplace_back(write_record(seq, time_, run, type, members));
  added_.hashes.push_back(append_leaf(tree_, record));
  needs_store_ = needs_store_ || type == start_type || type == end_type;

  if (type == start_type) transaction_.put(Table::runs, run, "");
  if (type == end_type) transaction_.erase(Table::runs, run);
  return seq;
}

void LogWriter::Batch::end_dead_runs() {
  std::vector<std::string> dead;
  transaction_.scan(Table::runs, {}, [&](std::string_view run, std::string_view) {
    if (run.size() != 2 * run_id_bytes || !from_hex(run)) throw DamagedLog(transaction_.file(), "has a bad run id");
    if (run != writer_.run_id_ && !is_alive(writer_.presence_, run)) dead.emplace_back(run);
    return true;
  });
  for (const std::string& run : dead) {
    append(run, end_type, fmt::format(R"("found_dead":true,"found_by":"{}")", writer_.run_id_));
  }
}

void LogWriter::Batch::add_policy(const Hash& digest, std::size_t size, const std::function<void(char*)>& fill) {
  if (transaction_.get(Table::policies, digest.view())) return;
  needs_store_ = true;
  fill(transaction_.reserve(Table::policies, digest.view(), size).data());
}

std::string LogWriter::Batch::sign() const { return sign_checkpoint({tree_.size(), tree_.root()}, writer_.key_); }

void LogWriter::Batch::store(const JournalTail& records) {
  for (std::size_t i = 0; i < records.records.size(); ++i) {
    const std::string key = seq_key(records.first + i);
    transaction_.append(Table::records, key, records.records[i]);
    transaction_.append(Table::hashes, key, records.hashes[i]);
  }
}

void LogWriter::Batch::commit() { commit_with(sign()); }

void LogWriter::Batch::commit_with(const std::string& checkpoint) {
  store(writer_.journaled_);
  store(added_);
  write_checkpoint(transaction_, checkpoint);
  transaction_.commit();
  remember_checkpoint(writer_.folder_, checkpoint);
  writer_.take_checkpoint(checkpoint, std::move(tree_), {.first = added_.end()});
}

void LogWriter::Batch::commit_to_journal() {
  added_.checkpoint = sign();
  if (needs_store_ || !writer_.journal_.append(writer_.folder_, added_)) return commit_with(added_.checkpoint);
  remember_checkpoint(writer_.folder_, added_.checkpoint);
  writer_.journaled_.extend(std::move(added_));
  writer_.tree_ = std::move(tree_);
}

}  // namespace postern::audit
