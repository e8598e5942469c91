#include "gateway/proxy/serve/reach.h"

#include <algorithm>
#include <system_error>

#include <fmt/core.h>

#include "gateway/proxy/serve/chained.h"
#include "gateway/proxy/serve/inspection.h"

namespace postern::gateway {
namespace {

using Addresses = std::vector<policy::IpAddress>;
using policy::AddressClass;

constexpr std::size_t max_addresses_tried = 4;

// Where an errand's bytes go.
struct Route {
  policy::Endpoint target;
  bool tls = false;
  bool may_use_http2 = false;
  std::vector<std::string> added_authorities;
  std::string origin;             // Its key in the pool. Empty for a tunnel.
  std::optional<NextProxy> next;  // Set if `target` is another proxy.
};

Route route_of(const Errand& errand, const Mapping* mapping) {
  Route route{.target = mapping ? mapping->upstream : errand.endpoint};
  if (!errand.request) return route;
  route.tls = mapping ? mapping->tls : errand.request->url.scheme == policy::Scheme::https;
  // Without TLS nothing is negotiated, so only a client that spoke HTTP/2 in the clear knows that the server does.
  route.may_use_http2 = errand.request->is_http2 && (route.tls || errand.request->url.scheme == policy::Scheme::http);
  if (route.tls) route.added_authorities = errand.services.trust.additions_for(errand.endpoint.host);
  route.origin = errand.endpoint.text();
  if (route.tls) route.origin += " tls";
  if (route.may_use_http2) route.origin += " h2";
  for (const std::string& file : route.added_authorities) route.origin.append(" ").append(file);
  return route;
}

Route through(const NextProxy& next, Route route, const Errand& errand) {
  route.target = next.url.endpoint;
  route.next = next;
  if (!route.origin.empty()) route.origin += (is_forwarded(errand, next) ? " by " : " through ") + route.target.text();
  return route;
}

Addresses loopback_addresses(const policy::Host& host) {
  if (host.address()) return {*host.address()};
  return {policy::IpAddress::v4({127, 0, 0, 1}), *policy::IpAddress::parse("::1")};
}

Task<Addresses> addresses_of(Errand& errand, const policy::Host& host) {
  if (host.is_loopback()) co_return loopback_addresses(host);
  if (host.address()) co_return Addresses(1, *host.address());
  Resolver::Answer answer = co_await errand.resolve(host.text(), errand.services.options.limits.resolve);
  if (answer.addresses.empty()) {
    throw Failure(Status::bad_gateway, fmt::format("cannot find {}: {}", host.text(), answer.error));
  }
  // Broken IPv6 costs a timeout, while missing IPv4 fails at once.
  std::ranges::stable_partition(answer.addresses, &policy::IpAddress::is_v4);
  co_return std::move(answer.addresses);
}

// Whether the upstream connection has arrived at this proxy's own port.
bool is_loop(Errand& errand) {
  const SocketAddress& own = errand.services.own_address;
  const SocketAddress& peer = errand.upstream->peer;
  // In a run the port is in the sandbox's network, where the host's sockets do not lead.
  if (errand.services.options.sandbox_socket || peer.port != own.port) return false;
  if (!own.is_unspecified()) return peer.address == own.address;
  return policy::classify(peer.address) == AddressClass::loopback ||
         SocketAddress::local_to(errand.upstream->stream.socket()).address == peer.address;
}

// Returns 0 or an errno.
Task<int> connect_socket(Errand& errand, sandbox::Fd socket, SocketAddress peer) {
  errand.throw_if_interrupted();
  errand.upstream = std::make_unique<Upstream>(errand.services.executor(), std::move(socket), peer);
  errand.upstream->stream.set_deadline(errand.services.options.limits.connect);
  try {
    co_return co_await errand.upstream->stream.connect(peer);
  } catch (const Failure&) {
    errand.throw_if_interrupted();
    co_return ETIMEDOUT;
  }
}

Task<> finish_connecting(Errand& errand, const Route& route) {
  Upstream& upstream = *errand.upstream;
  if (route.next) co_await pass_through(errand, *route.next);
  if (route.tls) {
    Tls tls = Tls::to_upstream(upstream.stream.socket(), errand.endpoint.host,
                               errand.services.trust.context_with(route.added_authorities),
                               route.may_use_http2 ? Versions::http2_first : Versions::only_http1);
    co_await upstream.stream.start_tls(std::move(tls));
    upstream.is_verified = true;
  }
  upstream.stream.clear_deadline();
  if (route.tls ? upstream.stream.chose_http2() : route.may_use_http2) upstream.start_http2(errand.services.executor());
}

Failure unreachable(const SocketAddress& peer, int error) {
  const bool out_of_descriptors = error == EMFILE || error == ENFILE;
  const Status fault = error == ETIMEDOUT ? Status::gateway_timeout : Status::bad_gateway;
  return {out_of_descriptors ? Status::unavailable : fault,
          fmt::format("cannot connect to {}:{}: {}", policy::Host(peer.address).text(), peer.port,
                      std::generic_category().message(error))};
}

// Every connection that leaves the sandbox is made here. Returns why not, if another address is worth a try.
Task<std::optional<Failure>> dial(Errand& errand, const Route& route, policy::IpAddress address) {
  const SocketAddress peer{address, route.target.port};
  sandbox::Fd socket = tcp_socket(peer.family());
  if (!socket && errno == EMFILE) {
    errand.services.pool.clear();
    socket = tcp_socket(peer.family());
  }
  if (!socket) co_return unreachable(peer, errno);
  const int error = co_await connect_socket(errand, std::move(socket), peer);
  if (error != 0) {
    errand.upstream.reset();
    const Failure failure = unreachable(peer, error);
    if (route.next) co_return Failure(failure.status(), std::string("the upstream proxy is down: ") + failure.what());
    co_return failure;
  }
  if (is_loop(errand)) throw Failure(Status::loop_detected, "that address is this proxy's own");
  co_await finish_connecting(errand, route);
  errand.upstream->origin = route.origin;
  co_return std::nullopt;
}

// Returns whether something listens there.
Task<bool> reach_sandbox(Errand& errand, const Route& route) {
  const Services& services = errand.services;
  const Addresses addresses = loopback_addresses(route.target.host);
  for (const policy::IpAddress& address : addresses) {
    const SocketAddress peer{address, route.target.port};
    const SocketAddress& own = services.own_address;
    if (peer.port == own.port && (own.is_unspecified() || own.address == address)) continue;
    if (address.is_v4() && std::ranges::binary_search(services.options.captured_ports, peer.port)) continue;
    sandbox::Fd socket = services.options.sandbox_socket(peer.family());
    if (!socket) continue;
    const int error = co_await connect_socket(errand, std::move(socket), peer);
    if (error == 0) {
      co_await finish_connecting(errand, route);
      co_return true;
    }
    errand.upstream.reset();
    if (error != ECONNREFUSED && error != ENETUNREACH && error != EADDRNOTAVAIL) throw unreachable(peer, error);
  }
  co_return false;
}

// The errand has been admitted, and the target is one that the user chose: a mapped upstream, or another proxy.
Task<> reach_mapped(Errand& errand, const Route& route) {
  std::unique_ptr<Upstream> kept = errand.services.pool.take(route.origin);
  if (kept && kept->is_at_rest()) {
    errand.upstream = std::move(kept);
    co_return;
  }
  const Addresses addresses = co_await addresses_of(errand, route.target.host);
  std::optional<Failure> first_failure;
  std::size_t tried = 0;
  for (const policy::IpAddress& address : addresses) {
    if (policy::classify(address) == AddressClass::forbidden) continue;
    if (tried++ == max_addresses_tried) break;
    const std::optional<Failure> failure = co_await dial(errand, route, address);
    if (!failure) co_return;
    if (!first_failure) first_failure = failure;
  }
  throw first_failure.value_or(
      Failure(Status::bad_gateway, route.target.host.text() + " has no address that may be reached"));
}

// Returns whether a kept connection's address served.
Task<bool> reach_as_before(Errand& errand, const Route& route) {
  std::unique_ptr<Upstream> kept = errand.services.pool.take(route.origin);
  if (!kept) co_return false;
  Rulings rulings = errand.judge(kept->peer.address);
  if (!lets_through(rulings)) co_return false;
  co_await errand.admit(std::move(rulings));
  // This is the last moment to find it closed: a request that has been written is never written again.
  if (kept->is_at_rest()) {
    errand.upstream = std::move(kept);
    co_return true;
  }
  const std::optional<Failure> failure = co_await dial(errand, route, kept->peer.address);
  if (failure) errand.record_outcome(failure->what());
  co_return !failure;
}

// A name that cannot be resolved has still been sent to the resolver, so it gets its records.
Task<Addresses> resolve_on_record(Errand& errand, const Route& route) {
  std::optional<Failure> failure;
  try {
    co_return co_await addresses_of(errand, route.target.host);
  } catch (const Failure& caught) {
    failure = caught;
  }
  Rulings rulings = errand.judge(std::nullopt);
  co_await errand.admit(std::move(rulings));
  throw Failure(*failure);
}

// Each address that is tried has a decision of its own, since the record names the address and comes first.
Task<> reach_by_address(Errand& errand, const Route& route) {
  const Addresses addresses = co_await resolve_on_record(errand, route);
  std::optional<Failure> first_failure;
  std::optional<Rulings> first_refused;
  std::size_t tried = 0;
  for (const policy::IpAddress& address : addresses) {
    co_await look_inside(errand, address);
    Rulings rulings = errand.judge(address);
    if (is_refused(rulings.front())) {
      if (!first_refused) first_refused = std::move(rulings);
      continue;
    }
    co_await errand.admit(std::move(rulings));
    const std::optional<Failure> failure = co_await dial(errand, route, address);
    if (!failure) co_return;
    errand.record_outcome(failure->what());
    if (!first_failure) first_failure = failure;
    if (++tried == max_addresses_tried) break;
  }
  if (first_failure) throw Failure(*first_failure);
  co_await errand.admit(std::move(*first_refused));
}

bool is_for_inspection(const Errand& errand, const Ruling& ruling, const Mapping* mapping) {
  if (errand.request) return false;
  // Plain HTTP cannot be relayed to an https upstream, but it can be forwarded there.
  return ruling.decision.needs_inspection || (errand.endpoint.port == default_port(policy::Scheme::http) &&
                                              mapping != nullptr && mapping->tls && lets_through(ruling));
}

}  // namespace

Task<Reached> reach(Errand& errand) {
  Services& services = errand.services;
  const Mapping* mapping = services.options.map.find(errand.endpoint.host);
  co_await services.await_current_rulebook();
  const Route route = route_of(errand, mapping);
  if (!mapping && services.options.sandbox_socket && errand.endpoint.host.is_loopback()) {
    const bool inside = co_await reach_sandbox(errand, route);
    if (inside) co_return Reached::sandbox;
  }

  co_await look_inside(errand, std::nullopt);
  // The name comes first, because looking it up already tells somebody outside.
  Rulings by_name = errand.judge(std::nullopt);
  if (is_for_inspection(errand, by_name.front(), mapping)) co_return Reached::nothing;
  if (mapping || !lets_through(by_name)) co_await errand.admit(std::move(by_name));
  if (mapping) {
    co_await reach_mapped(errand, route);
    co_return Reached::upstream;
  }
  if (const NextProxy* next = services.chain.next_for(errand.endpoint, errand.client_kind)) {
    const Route chained = through(*next, route, errand);
    co_await admit_for_next_proxy(errand);
    co_await reach_mapped(errand, chained);
    co_return Reached::upstream;
  }
  const bool served = co_await reach_as_before(errand, route);
  if (!served) co_await reach_by_address(errand, route);
  co_return Reached::upstream;
}

}  // namespace postern::gateway
