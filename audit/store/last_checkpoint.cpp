#include "audit/store/last_checkpoint.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "audit/note/checkpoint.h"
#include "audit/store/damaged.h"
#include "audit/store/format.h"

namespace postern::audit {
namespace {

// One sector, which a disk writes whole. The rest is blank lines, so the file's length never changes.
constexpr std::size_t file_bytes = 512;

Checkpoint parse_in(const std::filesystem::path& file, std::string_view text) try {
  return Checkpoint::parse(text);
} catch (const std::runtime_error& error) {
  throw DamagedLog(file, fmt::format("has a bad checkpoint: {}", error.what()));
}

// A busy writer asks this before each write to the journal. Asking for the file's times, or moving its access time,
// would dirty its inode, which the journal's next sync may then have to write too.
bool is_remembered(const LogFolder& folder, std::string_view checkpoint) try {
  return File(folder.last_checkpoint_file(), O_RDONLY | O_NONBLOCK | O_NOATIME).read_small().starts_with(checkpoint);
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace

void remember_checkpoint(const LogFolder& folder, std::string_view checkpoint) try {
  std::string padded(checkpoint);
  if (padded.size() < file_bytes) padded.resize(file_bytes, '\n');
  File(folder.last_checkpoint_file(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR).write(padded);
} catch (const std::runtime_error&) {
  return;  // The commit stands, and the next one tries again.
}

void check_not_replaced(const LogFolder& folder, Transaction& transaction, const JournalTail& tail) {
  const std::string_view stored = tail.records.empty() ? read_checkpoint(transaction) : tail.checkpoint;
  if (!tail.records.empty() && is_remembered(folder, stored)) return;
  const std::string saved = read_if_there(folder.last_checkpoint_file()).value_or("");
  // A power cut can leave a new file empty or full of zeros.
  if (saved.find_first_not_of('\0') == std::string::npos || saved.starts_with(stored)) return;

  const Checkpoint last = parse_in(folder.last_checkpoint_file(), saved);
  const Checkpoint found = parse_in(transaction.file(), stored);
  const auto& [size, root] = last.unverified_head();
  if (found.unverified_origin() != last.unverified_origin()) {
    throw DamagedLog(transaction.file(), fmt::format("was replaced by another log: {} names {}",
                                                     folder.last_checkpoint_file().string(), last.unverified_origin()));
  }
  if (found.unverified_head().size < size) {
    throw DamagedLog(
        transaction.file(),
        fmt::format("was replaced by an older copy, with {} of its {} records, or its journal was lost or damaged",
                    found.unverified_head().size, size));
  }
  if (Frontier(0, size, [&](Subtree subtree) { return tail.subtree(transaction, subtree); }).root() != root) {
    throw DamagedLog(transaction.file(), "was replaced by a copy with other records");
  }
}

}  // namespace postern::audit
