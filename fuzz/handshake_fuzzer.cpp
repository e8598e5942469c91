// Any bytes as the start of a connection (SOCKS, a TLS ClientHello, an upstream proxy's answer) or as a DNS query.
#include <string>

#include "fuzz/target.h"
#include "gateway/network/name_book.h"
#include "gateway/proxy/wire/chaining.h"
#include "gateway/proxy/wire/client_hello.h"
#include "gateway/proxy/wire/socks.h"

namespace {

using namespace postern::gateway;
using postern::policy::Endpoint;

// What a start of the bytes settles, more of them cannot change.
void as_client_hello(std::string_view bytes) {
  const auto host = postern::policy::Host::parse("a.test");
  const Opening::Kind early = check_opening(bytes.substr(0, bytes.size() - bytes.size() / 4), host).kind;
  require(early == Opening::Kind::incomplete || early == check_opening(bytes, host).kind);
}

void as_socks(std::string_view bytes) {
  if (!bytes.starts_with(socks::version) || !socks::read_greeting(bytes)) return;
  const auto request = socks::read_request(bytes);
  const Endpoint* target = request ? std::get_if<Endpoint>(&*request) : nullptr;
  require(target == nullptr || Endpoint::parse(target->text()) == *target);
}

// A proxy may echo the login.
void as_answer_of(std::string_view proxy, std::string_view bytes) try {
  TunnelHandshake handshake({postern::policy::ProxyUrl::parse(proxy), Login{"user", "secret"}},
                            Endpoint::parse("a.test:443"));
  std::string_view nothing;
  handshake.advance(nothing);
  for (int step = 0; step < 4 && !handshake.done(); ++step) handshake.advance(bytes);
} catch (const Failure& failure) {
  require(std::string_view(failure.what()).find("secret") == std::string_view::npos);
}

void as_query(std::string_view bytes) {
  NameBook book;
  const std::string reply = book.answer(bytes);
  require(reply == book.answer(bytes) && (reply.empty() || bytes.starts_with(reply.substr(0, 2))));
}

}  // namespace

void try_input(std::string_view input) {
  as_client_hello(input);
  as_socks(input);
  as_answer_of("http://proxy.test:3128", input);
  as_answer_of("socks5://proxy.test:1080", input);
  as_query(input);
}
