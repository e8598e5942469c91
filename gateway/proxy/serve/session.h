// One client's connection, and what all of them share. Everything here belongs to the proxy's thread.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>

#include "gateway/network/chain.h"
#include "gateway/proxy/io/resolver.h"
#include "gateway/proxy/proxy.h"
#include "gateway/proxy/serve/headroom.h"
#include "gateway/proxy/serve/upstream_pool.h"
#include "gateway/proxy/tls/trust.h"

namespace postern::gateway {

class Errand;

struct Services {
  Services(Gate& shared_gate, ProxyOptions proxy_options, const SocketAddress& listener);

  Executor executor() const { return io->get_executor(); }
  // Makes `rulebook` newer than this call. Requests that arrive together share one look at the policy's files.
  Task<> await_current_rulebook();
  void refresh_rulebook();

  // Shared, because another thread may still be inside `post` when its work has run and the proxy has stopped.
  std::shared_ptr<boost::asio::io_context> io = std::make_shared<boost::asio::io_context>(1);
  Gate& gate;
  ProxyOptions options;
  SocketAddress own_address;
  Resolver resolver;
  UpstreamTrust trust;
  UpstreamPool pool;
  Chain chain;
  std::list<Errand*> errands;
  Headroom headroom;  // For more of them.
  std::shared_ptr<const Rulebook> rulebook;
  Clock::duration request_silence = Clock::duration::max();  // The rulebook's `network.timeout`.
  std::chrono::sys_days today;                               // Rules expire at midnight.
  std::uint64_t epoch = 0;                                   // Goes up whenever an earlier verdict may no longer hold.
  std::size_t waiting = 0;  // Errands that wait for approval. The limits on the others do not count them.
  std::uint64_t waiting_bytes = 0;
  bool rulebook_is_due = false;
  bool stopping = false;
};

struct Session {
  Session(Services& shared, sandbox::Fd socket, std::optional<policy::Endpoint> dialled = std::nullopt);

  Services& services;
  Stream client;
  // Set if the client believes that it has connected there, and so sends no CONNECT.
  std::optional<policy::Endpoint> destination;
  Chain::Client kind = Chain::Client::http;
  bool is_handed_over = false;  // Another owner of the socket goes on using it.
};

}  // namespace postern::gateway
