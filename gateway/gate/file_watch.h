// Notices changes to files by comparing what stat says. Unlike inotify, that holds no descriptor (closing an inotify
// one blocks for many milliseconds), follows links wherever they lead, and covers folders that do not exist yet.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

namespace postern::gateway {

using FileTime = std::chrono::sys_time<std::chrono::nanoseconds>;

// The clock that the kernel stamps files with. It moves in ticks of a few milliseconds.
FileTime file_clock_now();

class FileWatch {
 public:
  // Remembers the files as they are now, missing ones included.
  explicit FileWatch(std::vector<std::filesystem::path> files);

  // Costs one stat for each file, or for each folder that is missing.
  bool has_changed() const;
  // Whether a file was changed at `time` or later. A second change within one tick may leave no trace, so a watch
  // is only to be trusted if this is false for the time at which it was made.
  bool saw_change_since(FileTime time) const;
  // A file that may be half written: some process has it open for writing.
  std::optional<std::filesystem::path> find_unfinished() const;

 private:
  struct Stamp {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::int64_t size = 0;
    FileTime changed;

    bool operator==(const Stamp&) const = default;
  };
  struct Entry {
    std::filesystem::path file;
    std::optional<Stamp> stamp;
  };

  static std::optional<Stamp> stamp_of(const std::filesystem::path& file);

  std::vector<Entry> entries_;
  std::map<std::filesystem::path, std::vector<std::filesystem::path>> by_missing_folder_;
};

}  // namespace postern::gateway
