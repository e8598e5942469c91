#include "sandbox/microvm/wire/loopback.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "sandbox/os/io.h"

namespace postern::sandbox::microvm {
namespace {

int with_address(int (*call)(int, const sockaddr*, socklen_t), const Fd& socket, int family, std::uint16_t port) {
  const sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
  return family == AF_INET ? call(socket.get(), reinterpret_cast<const sockaddr*>(&v4), sizeof v4)
                           : call(socket.get(), reinterpret_cast<const sockaddr*>(&v6), sizeof v6);
}

void turn_on(const Fd& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

}  // namespace

// On the loopback a refusal comes at once, so only a full queue could make this wait.
Fd connect_to_loopback(Fd socket, int family, std::uint16_t port) {
  if (!socket) return {};
  constexpr timeval patience{.tv_sec = 1};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  if (with_address(::connect, socket, family, port) != 0 && errno != EINPROGRESS) return {};
  make_nonblocking(socket);
  turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
  return socket;
}

Fd bind_to_loopback(Fd socket, int family, std::uint16_t port) {
  turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
  if (with_address(::bind, socket, family, port) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) return {};
  make_nonblocking(socket);
  return socket;
}

Fd accept_connection(const Fd& listener) {
  Fd socket(::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
  return socket;
}

}  // namespace postern::sandbox::microvm
