// Forward HTTP, CONNECT and SOCKS5 on one port. Nothing is sent on before the gate has admitted it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gateway/gate/gate.h"
#include "gateway/proxy/host_map.h"
#include "gateway/proxy/tls/authority.h"
#include "sandbox/os/fd.h"

namespace postern::gateway {

class Vault;

struct ProxyLimits {
  using Duration = std::chrono::milliseconds;

  std::size_t connections = 8192;
  std::size_t requests = 8192;                           // And tunnels. One HTTP/2 connection carries many.
  std::uint64_t waiting_bytes = std::uint64_t{2} << 30;  // Of the bodies that wait for approval on disk.
  Duration request_head = std::chrono::minutes(2);       // To wait for a request and read its head.
  Duration resolve = std::chrono::seconds(10);
  Duration resolve_for_next_proxy = std::chrono::seconds(2);  // Behind a proxy, DNS may never answer.
  Duration connect = std::chrono::seconds(10);                // For each address, with its TLS handshake.
  Duration silent_tunnel = std::chrono::hours(1);
  Duration abandoned = std::chrono::seconds(10);  // A silent exchange whose client has closed its side.
  // Servers commonly close after five seconds, and a request that meets that close cannot be sent again.
  Duration idle_upstream = std::chrono::seconds(4);
};

// Blocks until it has a name's addresses. Throws std::runtime_error.
using LookUp = std::function<std::vector<policy::IpAddress>(const std::string& name)>;
std::vector<policy::IpAddress> system_look_up(const std::string& name);

// The first byte from a hook inside a run. It starts neither HTTP nor SOCKS.
inline constexpr char hook_mark = '\x10';

struct ProxyOptions {
  HostMap map;
  // It vouches for Postern in the tunnels that it reads. With none given, the proxy makes one that nobody trusts.
  std::shared_ptr<Authority> authority;
  std::shared_ptr<const Vault> vault;  // Null if there are no credentials.
  // Set in a run. Returns an unconnected TCP socket of this family (AF_INET or AF_INET6) that was made inside the
  // sandbox, or no descriptor if the sandbox lacks the family. It is called on the proxy's thread, and may throw.
  std::function<sandbox::Fd(int family)> sandbox_socket;
  // Set in a run. Takes over a connection that has sent `hook_mark`. It is called on the proxy's thread.
  std::function<void(sandbox::Fd socket)> take_hook;
  std::vector<std::uint16_t> captured_ports;  // Sorted. On these, what listens in the sandbox is the gate itself.
  LookUp look_up = system_look_up;
  ProxyLimits limits;
};

// Serves on a thread of its own, which takes no signals, from construction to destruction.
class Proxy {
 public:
  // `listener` is a listening TCP socket. The gate must outlive the proxy.
  Proxy(Gate& gate, sandbox::Fd listener, ProxyOptions options);
  // Closes every connection, and hands the recorder an outcome for each that was at work.
  ~Proxy();
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;

  // Serves a client that believes it has connected to `target`. Any thread may call it.
  void adopt(sandbox::Fd socket, policy::Endpoint target) const;

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace postern::gateway
