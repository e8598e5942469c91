// The TCP sockets at the two ends of a connection that crosses the wire.
#pragma once

#include <cstdint>

#include "sandbox/os/fd.h"

namespace postern::sandbox::microvm {

// Each takes a new socket of `family`, and returns it ready for use, or an empty one.
Fd connect_to_loopback(Fd socket, int family, std::uint16_t port);
Fd bind_to_loopback(Fd socket, int family, std::uint16_t port);

Fd accept_connection(const Fd& listener);

}  // namespace postern::sandbox::microvm
