// The file system as a caller of `execve` sees it. No link leads out of its root.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/query/file_system.h"
#include "sandbox/exec/caller.h"

namespace postern::sandbox {

struct ProgramFile {
  std::vector<std::string> paths;  // As it was named, and after each link.
  std::string start;               // As much of its content as the kernel looks at.
  // Whether it, or a link on the way to it, lies on a mount that the command can write. Where even the root is
  // writable, mounts do not follow the file rules, and this is false.
  bool is_on_writable_mount = false;
  // No path leads to it, as to a deleted file. The last of `paths` is then what it was last called.
  bool has_no_path = false;
};

// `keep` is for callers that may be another user's, which only privilege can examine.
enum class Privilege { drop, keep };

// Methods throw as Caller's do. Use it only on the thread that made it: while it lives, that thread has no more
// privilege than the command, so that root's gate finds the same doors shut.
class CallerView final : public policy::FileSystem {
 public:
  explicit CallerView(const Caller& caller, Privilege privilege = Privilege::drop);
  ~CallerView() override;
  CallerView(const CallerView&) = delete;
  CallerView& operator=(const CallerView&) = delete;

  // `folder` is one of the caller's descriptors, or AT_FDCWD. An empty `path` stands for the descriptor's own file.
  std::string absolute(int folder, const std::string& path) const;
  ProgramFile open_program(const std::string& path) const;
  // What `path` leads to, opened with O_PATH.
  Fd open_followed(const std::string& path) const;

  std::optional<std::string> link_target(const std::string& path) const override;
  bool is_program(const std::string& path) const override;

 private:
  Fd try_open(const std::string& path) const;
  Fd open(const std::string& path) const;
  std::optional<std::string> path_behind(const Fd& folder, const std::string& link) const;

  const Caller& caller_;
  Fd root_;
  mutable bool met_writable_link_ = false;
};

}  // namespace postern::sandbox
