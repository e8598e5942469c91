// The gate reaches a command's own servers through sockets in the network around QEMU. So each port that the guest
// listens on has a mirror there, whose connections go on into the guest.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "sandbox/microvm/wire/link.h"

namespace postern::sandbox::microvm {

// The network around QEMU, which holds nothing but the gate.
struct Antechamber {
  std::function<Fd(int family)> open_socket;
  std::uint16_t gate_port = 0;
};

// It is for the link's thread.
class Mirrors {
 public:
  Mirrors(Link& link, const Antechamber& antechamber) : link_(link), antechamber_(antechamber) {}

  void reflect(const std::vector<std::uint16_t>& ports);

 private:
  void add(std::uint16_t port);

  Link& link_;
  const Antechamber& antechamber_;
  std::multimap<std::uint16_t, Fd> listeners_;
  std::uint32_t next_id_ = stream_id::first_connection + 1;
};

}  // namespace postern::sandbox::microvm
