// A part of the sandbox's mount namespace that no path leads to, where covers are made.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "sandbox/os/fd.h"
#include "sandbox/plan/paths.h"

namespace postern::sandbox {

// An empty folder that the sandbox must have. The backstage lies beneath it.
inline constexpr std::string_view backstage_door = "/dev/.postern";

// These two make a mount that is not attached anywhere yet. `path` is for messages.
Fd read_only_copy(const Fd& source, std::string_view path);
Fd writable_copy(const Fd& source, std::string_view path);

// Returns false if the target has been removed.
bool attach(const Fd& mount, const Fd& target, std::string_view path);

// Every function that returns an Fd here returns a read-only mount that is not attached.
class Backstage {
 public:
  // `root` is the sandbox's, with no cover on it yet.
  Backstage(const Fd& root, bool lists_passages);

  // The sandbox's whole tree as it was before any cover.
  const Fd& original() const { return original_; }

  // Stands for the original's `path`, and cannot be opened. If it is a folder, each of `reopened` can be reached in
  // it, to be mounted on.
  Fd stub(const std::string& path, const PathSet& reopened);
  Fd file_holding(std::string_view text, std::string_view path);

 private:
  std::string new_name() { return "/" + std::to_string(++names_); }
  void imitate(const std::string& path, const std::string& copy, const PathSet& reopened);
  Fd mount_of(const std::string& name, std::string_view path) const;

  mode_t passage_mode_;
  Fd original_;
  Fd store_;
  unsigned long names_ = 0;
};

}  // namespace postern::sandbox
