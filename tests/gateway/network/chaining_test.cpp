#include "gateway/proxy/wire/chaining.h"

#include <gmock/gmock.h>

#include "gateway/network/capture.h"
#include "gateway/proxy/wire/failure.h"
#include "policy/compile/compile_text.h"

namespace postern::gateway {
namespace {

using namespace std::string_literals;
using policy::Endpoint;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

NextProxy proxy_by(const std::string& scheme) {
  return {policy::ProxyUrl::parse(scheme + "://$LOGIN@proxy.test:3128"), Login{"ann", "secret"}};
}

// The answers arrive a byte at a time. Returns what was sent, and leaves in `answers` what belongs to the tunnel.
std::string shake(const std::string& scheme, const std::string& target, std::string& answers) {
  TunnelHandshake handshake(proxy_by(scheme), Endpoint::parse(target));
  std::string sent;
  std::string_view input = std::string_view(answers).substr(0, 0);
  for (std::size_t given = 0; sent += handshake.advance(input), !handshake.done() && given < answers.size(); ++given) {
    input = {input.data(), input.size() + 1};
  }
  EXPECT_TRUE(handshake.done());
  answers.erase(0, input.data() - answers.data());
  return sent;
}

TEST(Chaining, ConnectCarriesTheLoginAndLeavesTheServersFirstWords) {
  std::string answers = "HTTP/1.1 100 Wait\r\n\r\nHTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nSSH";
  EXPECT_EQ(shake("http", "a.test:22", answers),
            "CONNECT a.test:22 HTTP/1.1\r\nHost: a.test:22\r\nProxy-Authorization: Basic YW5uOnNlY3JldA==\r\n\r\n");
  EXPECT_EQ(answers, "SSH");
}

TEST(Chaining, SocksSendsEachKindOfAddressAndReadsEachKind) {
  const std::string greeting = "\5\2\0\2"s;
  std::string answers = "\5\2\1\0\5\0\0\3\2ab\0\0SSH"s;
  EXPECT_EQ(shake("socks5", "a.test:443", answers), greeting + "\1\3ann\6secret\5\1\0\3\6a.test\1\xbb"s);
  EXPECT_EQ(answers, "SSH");
  answers = "\5\0\5\0\0\4"s + std::string(18, 'x');
  EXPECT_EQ(shake("socks5", "1.2.3.4:1", answers), greeting + "\5\1\0\1\1\2\3\4\0\1"s);
  answers = "\5\0\5\0\0\1"s + std::string(6, 'x');
  EXPECT_EQ(shake("socks5", "[100::]:1", answers), greeting + "\5\1\0\4\1"s + std::string(16, '\0') + "\1");
}

TEST(Chaining, AFailureNamesItsCauseAndQuotesNothingOfTheProxys) {
  const std::vector<std::array<std::string, 3>> cases{
      {"http", "HTTP/1.1 407 secret\r\n\r\n", "does not accept the login in $LOGIN"},
      {"http", "HTTP/1.1 403 secret\r\n\r\n", "answered 403 to CONNECT a.test:1"},
      {"http", "HTTP/1.1 200 OK\r\nContent-Length: secret\r\n\r\n", "does not answer in HTTP"},
      {"socks5", "HTTP/1.1 400 secret", "does not answer in SOCKS5"},
      {"socks5", "\5\xff", "does not accept the login"},
      {"socks5", "\5\2\1\1", "does not accept the login"},
      {"socks5", "\5\0\5\2"s, "its rules forbid that"},
      {"socks5", "\5\0\5\x70"s, "it failed"}};
  for (std::array<std::string, 3> each : cases) {
    EXPECT_THAT([&] { shake(each[0], "a.test:1", each[1]); },
                ThrowsMessage<Failure>(AllOf(HasSubstr(each[2]), Not(HasSubstr("secret")))));
  }
}

TEST(Chaining, AForwardedRequestNamesItsServer) {
  const NextProxy open{policy::ProxyUrl::parse("http://proxy.test:1")};
  const auto head = [](const std::string& line) { return line + " HTTP/1.1\r\nHost: h\r\n\r\n"; };
  EXPECT_EQ(forwarded_head(head("GET /a?b"), Endpoint::parse("a.test:80"), open), head("GET http://a.test/a?b"));
  EXPECT_EQ(forwarded_head(head("OPTIONS /"), Endpoint::parse("a.test:81"), open), head("OPTIONS http://a.test:81/"));
  EXPECT_THROW(forwarded_head(head("TRACE /"), Endpoint::parse("a.test:80"), proxy_by("http")), Failure);
}

TEST(Chaining, AnEchoedLoginIsTakenOutOfAResponse) {
  Head head{.status = 302, .reason = "ann:secret", .headers = {{"Location", "/"}, {"Seen", "Basic YW5uOnNlY3JldA=="}}};
  EXPECT_EQ(screen_forwarded_reply(head, proxy_by("http")), ForwardedBody::passed);
  EXPECT_EQ(std::pair(head.reason, head.headers.size()), std::pair(""s, std::size_t{1}));
  head.status = 400;
  EXPECT_EQ(screen_forwarded_reply(head, proxy_by("http")), ForwardedBody::withheld);
}

TEST(Chaining, LoopbackAndListedHostsGoDirectly) {
  const auto policy = policy::compile_text(R"(
set network.upstream = http://usual.test:1
set network.socks_upstream = socks5://socks.test:1
set network.no_proxy = [*.inner.test, one.test:8080, 10.0.0.0/8])");
  const Chain chain(policy->settings());
  const auto way = [&](const char* target, Chain::Client client = Chain::Client::http) {
    const NextProxy* next = chain.next_for(Endpoint::parse(target), client);
    return next != nullptr ? next->url.endpoint.host.text() : "direct";
  };
  for (const char* target :
       {"a.inner.test:1", "one.test:8080", "10.1.2.3:1", "localhost:1", "127.0.0.2:1", "[::1]:1"}) {
    EXPECT_EQ(way(target), "direct") << target;
  }
  for (const char* target : {"inner.test:1", "one.test:80", "11.0.0.1:1"})
    EXPECT_EQ(way(target), "usual.test") << target;
  EXPECT_EQ(way("a.test:1", Chain::Client::socks), "socks.test");
}

TEST(CapturePlan, TakesTheWebsPortsAndThoseThatRulesName) {
  const std::string rules =
      "allow connect a.test:5432, a.test:3000, a.test:31280, b.test except b.test:25\n"
      "deny http c.test:8080/a\nallow connect localhost:6379\n";
  EXPECT_TRUE(CapturePlan::of(*policy::compile_text(rules), {}).ports.empty());
  const CapturePlan plan = CapturePlan::of(*policy::compile_text(rules + "set network.capture = true"), {3000});
  EXPECT_THAT(plan.ports, ElementsAre(25, 80, 443, 5432, 6379, 8080));
  EXPECT_THAT(plan.localhost, ElementsAre(6379));
}

}  // namespace
}  // namespace postern::gateway
