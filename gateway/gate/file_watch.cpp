#include "gateway/gate/file_watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "sandbox/os/fd.h"

namespace postern::gateway {
namespace {

// How long a file must rest where the kernel will not say whether it is open for writing.
constexpr std::chrono::milliseconds resting_time{250};

FileTime to_file_time(const timespec& time) {
  return FileTime(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

// The kernel grants a read lease only on a file that nobody has open for writing, and only to its owner or root.
bool may_be_unfinished(const std::filesystem::path& file, FileTime changed) {
  const sandbox::Fd fd(::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  // Without a free descriptor the file cannot be loaded either, and must be tried again.
  if (!fd) return errno == EMFILE || errno == ENFILE;
  // A writer that comes while the lease is held raises a signal. SIGURG is ignored by default, and SIGIO is not.
  if (::fcntl(fd.get(), F_SETSIG, SIGURG) == 0 && ::fcntl(fd.get(), F_SETLEASE, F_RDLCK) == 0) return false;
  return errno == EAGAIN || std::chrono::abs(file_clock_now() - changed) < resting_time;
}

}  // namespace

FileTime file_clock_now() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return to_file_time(now);
}

FileWatch::FileWatch(std::vector<std::filesystem::path> files) {
  for (std::filesystem::path& file : files) {
    const std::optional<Stamp> stamp = stamp_of(file);
    std::filesystem::path folder = file.parent_path() / "";
    if (!stamp && !folder.empty() && !stamp_of(folder)) {
      by_missing_folder_[std::move(folder)].push_back(std::move(file));
    } else {
      entries_.push_back({std::move(file), stamp});
    }
  }
}

std::optional<FileWatch::Stamp> FileWatch::stamp_of(const std::filesystem::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return std::nullopt;
  return Stamp{status.st_dev, status.st_ino, status.st_size, to_file_time(status.st_ctim)};
}

bool FileWatch::has_changed() const {
  const auto exists = [](const std::filesystem::path& path) { return stamp_of(path).has_value(); };
  for (const auto& [folder, files] : by_missing_folder_) {
    if (exists(folder) && std::ranges::any_of(files, exists)) return true;
  }
  return std::ranges::any_of(entries_, [](const Entry& entry) { return stamp_of(entry.file) != entry.stamp; });
}

bool FileWatch::saw_change_since(FileTime time) const {
  // A time far ahead comes from another machine's clock, and waiting for it would never end.
  const FileTime horizon = file_clock_now() + resting_time;
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.stamp && entry.stamp->changed >= time && entry.stamp->changed < horizon;
  });
}

std::optional<std::filesystem::path> FileWatch::find_unfinished() const {
  for (const Entry& entry : entries_) {
    if (entry.stamp && may_be_unfinished(entry.file, entry.stamp->changed)) return entry.file;
  }
  return std::nullopt;
}

}  // namespace postern::gateway
