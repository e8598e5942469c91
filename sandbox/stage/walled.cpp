#include "sandbox/stage/walled.h"

#include <stdexcept>

#include "sandbox/os/io.h"

namespace postern::sandbox {

Walled::Walled(Channel channel, const SandboxOptions& options, std::uint16_t port)
    : Staged(std::move(channel)),
      socket_rules_{options.stage.host_sockets, options.stage.local_binding, options.socket_paths} {
  this->channel().identify_senders();
  const Fd encoded = memory_file({reinterpret_cast<const char*>(&options.stage), sizeof options.stage});
  this->channel().send(protocol::options, port, {encoded.get()});
}

Listeners Walled::take_listeners(Message ready) {
  require(ready, protocol::ready, 3);
  stage_.emplace(ready.sender);
  stage_pid_ = ready.sender;
  socket_requests_ = Channel(std::move(ready.files[1]));
  Listeners listeners{.network = std::move(ready.files[0]), .execs = std::move(ready.files[2])};
  if (ready.number != 0) listeners.sockets = broker_sockets(listeners.execs, socket_rules_);
  return listeners;
}

bool Walled::kill_stage() const {
  if (stage_) stage_->kill();
  return stage_.has_value();
}

Fd Walled::open_socket(int family) {
  const std::lock_guard lock(socket_mutex_);
  std::optional<Message> reply;
  if (socket_requests_.fd() >= 0 && socket_requests_.send(protocol::open_socket, family) &&
      becomes_readable(socket_requests_.fd(), patience)) {
    reply = socket_requests_.receive();
  }
  if (!reply) {
    socket_requests_ = {};  // A late answer must not be taken for the next one.
    throw std::runtime_error("the sandbox does not answer");
  }
  if (reply->number == EAFNOSUPPORT) return {};
  require(*reply, protocol::socket, 1);
  return std::move(reply->files[0]);
}

InnerPorts Walled::bind_ports(const std::vector<std::uint16_t>& ports) { return bind_inner_ports(stage_pid_, ports); }

}  // namespace postern::sandbox
