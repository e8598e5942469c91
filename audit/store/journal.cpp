#include "audit/store/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/note/checkpoint.h"
#include "audit/store/format.h"

namespace postern::audit {
namespace {

// The file is written out in full when it is made, so that no later sync must also write the file system's own records.
constexpr std::size_t journal_bytes = std::size_t{512} * 1024;

// An entry is this, `RECORD_BYTES CHECKPOINT_BYTES` and a line feed, then the records, the checkpoint, and a line
// with the checkpoint's SHA-256.
std::string entry_start(std::uint64_t first) { return fmt::format("postern journal 1 {} ", first); }

std::string entry_text(const JournalTail& entry) {
  std::string lines;
  for (const std::string& record : entry.records) lines.append(record).push_back('\n');
  return fmt::format("{}{} {}\n{}{}{}\n", entry_start(entry.first), lines.size(), entry.checkpoint.size(), lines,
                     entry.checkpoint, Sha256().add(entry.checkpoint).finish().hex());
}

// Takes the entry that continues `tree` off the front of `text`. Returns false if there is none.
bool take_entry(std::string_view& text, Frontier& tree, JournalTail& tail) try {
  const std::string start = entry_start(tree.size());
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  const auto take_number = [&](char end) { return from_decimal(take_until(text, end).value_or("")); };
  const std::optional<std::uint64_t> record_bytes = take_number(' ');
  const std::optional<std::uint64_t> checkpoint_bytes = take_number('\n');
  if (!record_bytes || !checkpoint_bytes || *record_bytes > text.size()) return false;
  std::string_view lines = text.substr(0, *record_bytes);
  const std::string_view checkpoint = text.substr(*record_bytes, *checkpoint_bytes);
  text.remove_prefix(lines.size() + checkpoint.size());

  JournalTail entry;
  while (const std::optional<std::string_view> record = take_until(lines, '\n')) {
    entry.records.emplace_back(*record);
    entry.hashes.push_back(append_leaf(tree, *record));
  }
  // After a power cut, any sector may be missing. The root shows that for the records, and this for the signature.
  const bool is_whole = take_until(text, '\n') == Sha256().add(checkpoint).finish().hex();
  if (!is_whole || Checkpoint::parse(checkpoint).unverified_head() != TreeHead{tree.size(), tree.root()}) return false;
  entry.checkpoint = checkpoint;
  tail.extend(std::move(entry));
  return true;
} catch (const std::runtime_error&) {
  return false;
}

bool write_durably(const File& file, std::string_view bytes, std::size_t offset) {
  return ::pwrite(file.fd(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) == std::ssize(bytes) &&
         ::fdatasync(file.fd()) == 0;
}

File open_for_writing(const LogFolder& folder) {
  if (!is_there(folder.journal_file())) {
    replace_file(folder.journal_file(), std::string(journal_bytes, '\0'), S_IRUSR | S_IWUSR);
  }
  sync_folder(folder.path());  // Whoever made the file may have died before this.
  return {folder.journal_file(), O_WRONLY};
}

}  // namespace

Hash JournalTail::subtree(Transaction& transaction, Subtree subtree) const {
  if (subtree.last < first || subtree.last >= end()) return read_subtree(transaction, subtree);
  return subtree_in(hashes[subtree.last - first], subtree).value();
}

void JournalTail::extend(JournalTail more) {
  std::ranges::move(more.records, std::back_inserter(records));
  std::ranges::move(more.hashes, std::back_inserter(hashes));
  checkpoint = std::move(more.checkpoint);
}

JournalTail parse_journal(std::string_view bytes, Frontier tree) {
  JournalTail tail{.first = tree.size()};
  while (take_entry(bytes, tree, tail)) continue;
  return tail;
}

JournalTail read_journal(const LogFolder& folder, Transaction& transaction) {
  JournalTail tail{.first = read_size(transaction)};
  if (!is_there(folder.journal_file())) return tail;
  const File file = File::open_regular(folder.journal_file());
  const std::string wanted = entry_start(tail.first);
  std::string found(wanted.size(), '\0');
  if (::pread(file.fd(), found.data(), found.size(), 0) < 0) file.fail("read");
  if (found != wanted) return tail;

  // The writer may have died before its sync, and no checkpoint may be given out that a power cut could take back.
  file.sync();
  return parse_journal(file.read_small(),
                       {0, tail.first, [&](Subtree subtree) { return read_subtree(transaction, subtree); }});
}

bool JournalWriter::append(const LogFolder& folder, const JournalTail& entry) try {
  const std::string text = entry_text(entry);
  if (used_ + text.size() > journal_bytes) return false;
  if (!file_) file_ = std::make_unique<File>(open_for_writing(folder));
  if (!write_durably(*file_, text, used_)) {
    write_durably(*file_, "\n", used_);  // Its actions may be refused now, so it should not count later.
    used_ = 0;                           // It may count all the same.
    return false;
  }
  used_ += text.size();
  return true;
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace postern::audit
