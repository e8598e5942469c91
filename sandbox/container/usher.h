// The process that puts the kit into a running container, on a tmpfs of its own, and takes it away when the gate has
// gone, however it went. The container gets copies, since its root could write to the host's files.
#pragma once

#include <sys/types.h>

#include <string>

#include "sandbox/os/channel.h"

namespace postern::sandbox::container {

class Usher {
 public:
  // `member` is a process of the container, and `folder` a new name there. Throws std::runtime_error.
  Usher(pid_t member, const std::string& folder);
  ~Usher() { dismiss(); }
  Usher(const Usher&) = delete;
  Usher& operator=(const Usher&) = delete;

  Fd take_door() { return std::move(door_); }
  // Returns once the kit is gone.
  void dismiss();

 private:
  Channel channel_;
  Fd door_;
  pid_t pid_ = 0;
};

}  // namespace postern::sandbox::container
