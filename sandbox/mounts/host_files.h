// The real file system, for planning and for mounting.
#pragma once

#include <fcntl.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/os/fd.h"
#include "sandbox/plan/snapshot.h"

namespace postern::sandbox {

class HostSnapshot : public Snapshot {
 public:
  FileKind kind_of(const std::string& path) const override;
  Listing list(const std::string& folder) const override;
  std::vector<Listing> list_each(std::span<const std::string> folders) const override;
  std::string link_target(const std::string& link) const override;
  std::optional<std::string> text_of(const std::string& file) const override;
  std::vector<std::string> named_git_configs() const override;
  std::optional<std::string> home_of(const std::string& user) const override;
};

// Opens a plan's path, with `root` for the root, through no link. With O_PATH, a link at its end is opened itself.
// On failure the result is empty and errno is set.
Fd open_plainly(const Fd& root, std::string_view path, int flags = O_PATH);
Fd open_root();

// Nothing unless it is a regular file of at most 1 MiB.
std::optional<std::string> read_small_file(const Fd& file);

// An flock that gives up after some seconds, since any program can hold one for as long as it likes.
bool lock_patiently(const Fd& file, int kind);

// Whether errno says that a path does not exist.
bool is_missing_error();

// `folder` is open for reading. Nothing on failure.
Listing list_entries(const Fd& folder);

// Throws std::system_error for errno, as in "cannot cover /a/b: Permission denied".
[[noreturn]] void fail_to(std::string_view verb, std::string_view path);

}  // namespace postern::sandbox
