#include "sandbox/microvm/host/mirrors.h"

#include <sys/socket.h>

#include <algorithm>
#include <utility>

#include "sandbox/microvm/wire/loopback.h"

namespace postern::sandbox::microvm {

void Mirrors::reflect(const std::vector<std::uint16_t>& ports) {
  std::erase_if(listeners_, [&](const auto& entry) {
    const bool is_gone = std::ranges::count(ports, entry.first) == 0;
    if (is_gone) link_.watch(entry.second.get(), {});
    return is_gone;
  });
  for (const std::uint16_t port : ports) {
    if (port != 0 && port != antechamber_.gate_port && !listeners_.contains(port)) add(port);
  }
}

void Mirrors::add(std::uint16_t port) {
  for (const int family : {AF_INET, AF_INET6}) {
    Fd bound = bind_to_loopback(antechamber_.open_socket(family), family, port);
    if (!bound) continue;
    const Fd& listener = listeners_.emplace(port, std::move(bound))->second;
    link_.watch_listener(listener.get(), [this, &listener, port] {
      Fd socket = accept_connection(listener);
      if (!socket) return;
      const std::uint32_t id = std::exchange(next_id_, next_id_ + 2);
      link_.send({FrameKind::dial, id, port});
      link_.carry(id, std::move(socket), Flow::connection);
    });
  }
}

}  // namespace postern::sandbox::microvm
