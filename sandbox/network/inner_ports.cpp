#include "sandbox/network/inner_ports.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <optional>

#include "sandbox/os/channel.h"
#include "sandbox/os/forked.h"

namespace postern::sandbox {
namespace {

constexpr std::uint16_t dns_port = 53;
constexpr std::string_view failure = "cannot capture connections in the sandbox";

Fd bound(int type, in_addr_t host, std::uint16_t port) {
  Fd socket(checked(::socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), failure));
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(host)}};
  checked(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), failure);
  if (type == SOCK_STREAM) checked(::listen(socket.get(), SOMAXCONN), failure);
  return socket;
}

// Each message has a socket, or an errno.
[[noreturn]] void join_and_bind(pid_t member, const std::vector<std::uint16_t>& ports, const Channel& parent) {
  try {
    join_namespace(member, "net", failure);
    parent.send(0, 0, {bound(SOCK_DGRAM, INADDR_LOOPBACK, dns_port).get()});
    for (const std::uint16_t port : ports) parent.send(0, 0, {bound(SOCK_STREAM, INADDR_ANY, port).get()});
  } catch (const std::system_error& error) {
    parent.send(0, error.code().value());
  }
  ::_exit(0);
}

}  // namespace

// Only a process with one thread can join a user namespace.
InnerPorts bind_inner_ports(pid_t member, const std::vector<std::uint16_t>& ports) {
  auto [ours, theirs] = Channel::make_pair();
  const pid_t helper = checked(::fork(), failure);
  if (helper == 0) join_and_bind(member, ports, theirs);
  theirs = {};

  InnerPorts result;
  int error = EPIPE;
  while (std::optional<Message> message = ours.receive()) {
    if (message->files.empty()) {
      error = message->number;
    } else {
      (result.resolver ? result.listeners.emplace_back() : result.resolver) = std::move(message->files.front());
    }
  }
  TEMP_FAILURE_RETRY(::waitpid(helper, nullptr, 0));
  if (!result.resolver || result.listeners.size() != ports.size()) {
    throw std::system_error(error, std::generic_category(), std::string(failure));
  }
  return result;
}

}  // namespace postern::sandbox
