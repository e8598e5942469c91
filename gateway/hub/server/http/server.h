// Serves a router. One thread reads and writes every connection without blocking, so a slow client holds no worker.
#pragma once

#include <cstddef>
#include <vector>

#include "gateway/hub/server/http/channel.h"
#include "gateway/hub/server/http/router.h"
#include "policy/net/address.h"

namespace postern::gateway::hub {

inline constexpr std::size_t worker_count = 12;
inline constexpr std::size_t max_clients = 16384;

struct Listener {
  sandbox::Fd socket;
  TlsContext tls;                        // Null for plain HTTP.
  std::vector<policy::IpRange> proxies;  // Without TLS of its own, the hub then serves only these.
};

// Returns once `stop` can be read and the handlers that were running have ended. It runs the router's chores too.
void serve(const Listener& listener, Router& router, Hub& hub, int stop);

}  // namespace postern::gateway::hub
