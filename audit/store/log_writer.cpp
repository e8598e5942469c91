#include "audit/store/log_writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>
#include <vector>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/note/key_chain.h"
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
  signed_tree(transaction);
}

const Frontier& LogWriter::signed_tree(Transaction& transaction) {
  check_not_replaced(folder_, transaction);
  const std::string_view stored = read_checkpoint(transaction);
  if (checkpoint_.empty() || stored != checkpoint_) {
    if (!read_handovers(transaction).empty()) follow_key(stored);
    Frontier tree = read_signed_tree(transaction, key_.verifier());
    if (tree.size() < tree_.size()) throw DamagedLog(transaction.file(), "was replaced by an older copy");
    tree_ = std::move(tree);
    checkpoint_ = stored;
  }
  return tree_;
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
  write_checkpoint(transaction, checkpoint);
  transaction.commit();
  remember_checkpoint(folder_, checkpoint);
  follow_key(checkpoint);
  return next.verifier();
}

LogWriter::Batch::Batch(LogWriter& writer)
    : writer_(writer),
      transaction_(writer.database_),
      follows_another_writer_(read_checkpoint(transaction_) != writer.checkpoint_),
      tree_(writer.signed_tree(transaction_)),
      journal_(writer.folder_),
      secured_(tree_.size()) {
  take_over_journal();
}

void LogWriter::Batch::take_over_journal() {
  const JournalTail tail = read_journal(writer_.folder_, transaction_);
  if (tail.records.empty()) return;
  verify_stored_checkpoint(tail.checkpoint, writer_.key_.verifier(), writer_.folder_.journal_file());
  for (const std::string& record : tail.records) store(record);
  needs_commit_ = true;
}

void LogWriter::Batch::store(std::string_view record) {
  const std::string key = seq_key(tree_.size());
  transaction_.append(Table::records, key, record);
  transaction_.append(Table::hashes, key, append_leaf(tree_, record));
}

std::uint64_t LogWriter::Batch::add(std::string_view type, std::string_view members) {
  if (type == start_type) end_dead_runs();
  return append(writer_.run_id_, type, members);
}

std::uint64_t LogWriter::Batch::append(std::string_view run, std::string_view type, std::string_view members) {
  const std::uint64_t seq = tree_.size();
  if (time_.empty()) time_ = record_time(std::chrono::system_clock::now());
  const std::string record = write_record(seq, time_, run, type, members);
  store(record);
  needs_commit_ = needs_commit_ || type == start_type || type == end_type;
  if (!needs_commit_) unsecured_lines_.append(record).push_back('\n');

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
  needs_commit_ = true;
  fill(transaction_.reserve(Table::policies, digest.view(), size).data());
}

std::string LogWriter::Batch::sign() const { return sign_checkpoint({tree_.size(), tree_.root()}, writer_.key_); }

bool LogWriter::Batch::secure() {
  needs_commit_ = needs_commit_ || !journal_.append(secured_, unsecured_lines_, sign());
  secured_ = tree_.size();
  unsecured_lines_.clear();
  time_.clear();
  return !needs_commit_;
}

void LogWriter::Batch::commit() {
  std::string checkpoint = sign();
  write_checkpoint(transaction_, checkpoint);
  transaction_.commit();
  remember_checkpoint(writer_.folder_, checkpoint);
  writer_.checkpoint_ = std::move(checkpoint);
  writer_.tree_ = std::move(tree_);
}

}  // namespace postern::audit
