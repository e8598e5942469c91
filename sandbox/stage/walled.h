// The gate's end of a stage that locks itself down in namespaces of this kernel.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "sandbox/bubblewrap/options.h"
#include "sandbox/os/child.h"
#include "sandbox/sockets/broker.h"
#include "sandbox/stage/staged.h"

namespace postern::sandbox {

class Walled : public Staged {
 public:
  Fd open_socket(int family) override;
  InnerPorts bind_ports(const std::vector<std::uint16_t>& ports) override;

  // As the host numbers it. It is known once the wall is ready.
  pid_t stage_pid() const { return stage_pid_; }

 protected:
  // The stage listens on `port`. With 0 the kernel picks one.
  Walled(Channel channel, const SandboxOptions& options, std::uint16_t port);

  // From the stage's first message.
  Listeners take_listeners(Message ready);
  // Returns false if no stage has answered yet.
  bool kill_stage() const;

 private:
  SocketRules socket_rules_;
  std::optional<ProcessHandle> stage_;
  pid_t stage_pid_ = 0;
  std::mutex socket_mutex_;
  Channel socket_requests_;
};

}  // namespace postern::sandbox
