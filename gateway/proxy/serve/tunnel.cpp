#include "gateway/proxy/serve/tunnel.h"

namespace postern::gateway {
namespace {

// The server's bytes flow meanwhile, so protocols in which it speaks first work, and waiting gains a client nothing.
Task<> check_server_name(Errand& errand, Stream& client) {
  const Opening opening = co_await read_opening(client, errand.endpoint.host);
  if (opening.kind == Opening::Kind::acceptable) co_return;
  const policy::Action action{.subject = policy::NetworkAction{.endpoint = errand.endpoint}};
  const Refusal refusal{.action = short_description(action), .cause = opening.cause};
  errand.services.gate.note_refusal(action, refusal);
  throw Failure(refusal);
}

Task<> relay_outwards(Errand& errand, Stream& client, NameCheck check) {
  if (check == NameCheck::required) co_await check_server_name(errand, client);
  try {
    co_await client.relay_to(errand.upstream->stream);
  } catch (const Failure& failure) {
    if (!is_upstreams_doing(failure)) throw;
  }
}

}  // namespace

Task<Opening> read_opening(Stream& client, const policy::Host& host) {
  Opening opening = check_opening(client.input(), host);
  while (opening.kind == Opening::Kind::incomplete) {
    const bool more = co_await client.fill();
    if (more) {
      opening = check_opening(client.input(), host);
    } else if (client.input().empty()) {
      opening.kind = Opening::Kind::acceptable;
    } else {
      throw Failure(Status::bad_request, "the client closed in the middle of a TLS ClientHello");
    }
  }
  co_return opening;
}

Task<> relay_tunnel(Errand& errand, Stream& client, NameCheck check) {
  return relay_tunnel(errand, client, check, errand.upstream->stream.relay_to(client));
}

Task<> relay_tunnel(Errand& errand, Stream& client, NameCheck check, Task<> inwards) {
  errand.is_tunnel = true;
  Task<> outwards = relay_outwards(errand, client, check);
  try {
    co_await errand.together(std::move(outwards), std::move(inwards));
  } catch (const Failure& failure) {
    // A clean end would let a body that has no length pass for whole.
    if (is_upstreams_doing(failure)) client.close_abruptly();
    throw;
  }
}

}  // namespace postern::gateway
