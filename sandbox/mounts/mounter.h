// Makes a plan's mounts from inside the sandbox's mount namespace, on descriptors that were opened through no link.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/mounts/backstage.h"
#include "sandbox/plan/mount_plan.h"

namespace postern::sandbox {

class Mounter {
 public:
  // Mounts everything, or throws std::runtime_error.
  explicit Mounter(const MountPlan& plan);

  // Puts back the covers and pins that the host has displaced, and returns the paths that were bare for a moment.
  // Throws std::runtime_error if one cannot be covered.
  std::vector<std::string> repair();

 private:
  bool cover(const std::string& path);
  void open_up(const std::string& path);
  void pin_all();
  void hide_blocked_folder(std::string_view path);
  bool place(const Fd& mount, const Fd& target, const std::string& path);

  const MountPlan& plan_;
  Fd root_;
  Backstage backstage_;
  PathSet reopened_;               // What is open inside a hidden folder.
  PathMap<std::uint64_t> placed_;  // The kernel's number for the mount that was last put on each path.
};

}  // namespace postern::sandbox
