// What the command line cannot arrange: a resolver of our own, short limits and a sandbox's sockets.
#include "gateway/proxy/proxy.h"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <atomic>
#include <future>

#include <fmt/core.h>

#include "gateway/proxy/io/resolver.h"
#include "gateway/proxy/io/socket.h"
#include "tests/gateway/gate_fixture.h"

namespace postern::gateway {
namespace {

using namespace std::chrono_literals;
using sandbox::Fd;
using testing::HasSubstr;
using testing::StartsWith;

constexpr int patience_ms = 30'000;
const policy::IpAddress loopback = policy::IpAddress::v4({127, 0, 0, 1});

bool is_readable(const Fd& socket, int timeout_ms) {
  pollfd entry{.fd = socket.get(), .events = POLLIN};
  return ::poll(&entry, 1, timeout_ms) == 1;
}

void send(const Fd& socket, const std::string& bytes) {
  ASSERT_EQ(::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), bytes.size());
}

// One segment's worth, or nothing at the end of the stream.
std::string receive(const Fd& socket) {
  if (!is_readable(socket, patience_ms)) throw std::runtime_error("nothing came");
  std::array<char, 4096> bytes{};
  const ssize_t size = ::recv(socket.get(), bytes.data(), bytes.size(), 0);
  return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

class ProxyTest : public GateFixture {
 protected:
  ProxyTest() {
    proxy_options.look_up = [this](const std::string& /*name*/) {
      ++look_ups;
      return std::vector{loopback};
    };
  }

  void start(const std::string& policy) {
    open_gate(policy);
    Fd listener = listen_on({loopback, 0});
    address = SocketAddress::local_to(listener.get());
    proxy.emplace(*gate, std::move(listener), proxy_options);
  }

  Fd client(const std::string& bytes) const {
    Fd socket(::socket(AF_INET, SOCK_STREAM, 0));
    EXPECT_EQ(begin_connect(socket.get(), address), 0);
    send(socket, bytes);
    return socket;
  }

  std::string get(const std::string& host) const {
    return fmt::format("GET http://{}:{}/ HTTP/1.1\r\nHost: x\r\n\r\n", host, origin_port);
  }
  std::string tunnel(const std::string& host) const {
    return fmt::format("CONNECT {}:{} HTTP/1.1\r\n\r\n", host, origin_port);
  }

  Fd accept_at_origin() const {
    if (!is_readable(origin, patience_ms)) throw std::runtime_error("nothing reached the origin");
    return Fd(::accept(origin.get(), nullptr, nullptr));
  }

  static void answer(const Fd& served, const Fd& asking) {
    EXPECT_THAT(receive(served), StartsWith("GET / HTTP/1.1\r\n"));
    send(served, "HTTP/1.1 204 No Content\r\n\r\n");
    EXPECT_THAT(receive(asking), StartsWith("HTTP/1.1 204"));
  }

  Fd origin = listen_on({loopback, 0});
  std::uint16_t origin_port = SocketAddress::local_to(origin.get()).port;
  std::atomic<int> look_ups = 0;
  SocketAddress address;
  ProxyOptions proxy_options;
  std::optional<Proxy> proxy;
};

TEST_F(ProxyTest, ARefusedNameIsNeverLookedUpAndAnAllowedOneOnce) {
  proxy_options.limits.idle_upstream = 1h;
  start("allow connect a.test private");
  EXPECT_THAT(receive(client(get("b.test"))), StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(receive(client(tunnel("b.test"))), StartsWith("HTTP/1.1 403"));
  EXPECT_EQ(look_ups, 0);
  const Fd asking = client(get("a.test"));
  const Fd served = accept_at_origin();
  answer(served, asking);
  answer(served, client(get("a.test")));
  EXPECT_EQ(look_ups, 1);
}

TEST_F(ProxyTest, ARefusalInsideATunnelLooksNothingUp) {
  start("");
  const Fd asking = client("CONNECT b.test:443 HTTP/1.1\r\n\r\n");
  EXPECT_THAT(receive(asking), StartsWith("HTTP/1.1 200"));
  send(asking, "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n");
  EXPECT_THAT(receive(asking), StartsWith("HTTP/1.1 403"));
  EXPECT_EQ(look_ups, 0);
}

TEST_F(ProxyTest, PastTheRequestLimitAClientGets503) {
  proxy_options.limits.requests = 1;
  start("allow connect a.test private");
  const Fd first = client(get("a.test"));
  const Fd served = accept_at_origin();
  EXPECT_THAT(receive(client(get("a.test"))), AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("limit")));
  answer(served, first);
}

TEST_F(ProxyTest, ANameReachesLoopbackOnlyThroughAPrivateRuleEvenOnAKeptConnection) {
  proxy_options.limits.idle_upstream = 1h;
  start("allow connect a.test private");
  const Fd asking = client(get("a.test"));
  const Fd served = accept_at_origin();
  answer(served, asking);

  write(policy_file, "allow connect a.test");
  EXPECT_THAT(receive(client(get("a.test"))), AllOf(StartsWith("HTTP/1.1 403"), HasSubstr("private")));
  EXPECT_THAT(receive(client(tunnel("a.test"))), StartsWith("HTTP/1.1 403"));
  EXPECT_EQ(receive(served), "");
  EXPECT_FALSE(is_readable(origin, 0));
}

TEST_F(ProxyTest, ConnectsOnlyToAnAddressThatPassed) {
  const policy::IpAddress denied = policy::IpAddress::v4({127, 0, 0, 2});
  const Fd decoy = listen_on({denied, origin_port});
  proxy_options.look_up = [&](const std::string& /*name*/) { return std::vector{denied, loopback}; };
  start("allow connect a.test private\ndeny connect 127.0.0.2");
  const Fd asking = client(get("a.test"));
  answer(accept_at_origin(), asking);
  EXPECT_FALSE(is_readable(decoy, 0));
}

TEST_F(ProxyTest, TriesTheNextAddress) {
  const policy::IpAddress closed = policy::IpAddress::v4({127, 0, 0, 2});
  const Fd holder = listen_on({closed, origin_port});
  ::shutdown(holder.get(), SHUT_RD);
  proxy_options.look_up = [&](const std::string& /*name*/) { return std::vector{closed, loopback}; };
  start("allow connect a.test private");
  const Fd asking = client(get("a.test"));
  answer(accept_at_origin(), asking);
}

TEST_F(ProxyTest, TriesFourAddressesAtMost) {
  std::vector<Fd> holders;
  std::vector<policy::IpAddress> addresses;
  for (std::uint8_t last = 2; last < 6; ++last) {
    holders.push_back(listen_on({addresses.emplace_back(policy::IpAddress::v4({127, 0, 0, last})), origin_port}));
    ::shutdown(holders.back().get(), SHUT_RD);
  }
  addresses.push_back(loopback);
  proxy_options.look_up = [&](const std::string& name) {
    return std::vector(addresses.begin() + (name == "four.test" ? 1 : 0), addresses.end());
  };
  start("allow connect *.test private");
  EXPECT_THAT(receive(client(get("five.test"))), StartsWith("HTTP/1.1 502"));
  EXPECT_FALSE(is_readable(origin, 0));
  const Fd asking = client(get("four.test"));
  answer(accept_at_origin(), asking);
}

TEST(Resolver, RefusesANewNameWhileTooManyWait) {
  std::promise<void> release;
  Resolver resolver([released = release.get_future().share()](const std::string& /*name*/) {
    released.wait();
    return std::vector{loopback};
  });
  const auto ask = [&](std::size_t number) {
    const auto error = std::make_shared<std::promise<std::string>>();
    resolver.resolve(std::to_string(number),
                     [error](const Resolver::Answer& answer) { error->set_value(answer.error); });
    return error->get_future();
  };
  for (std::size_t number = 0; number < Resolver::max_names; ++number) ask(number);
  EXPECT_THAT(ask(Resolver::max_names).get(), HasSubstr("too many names"));
  std::future<std::string> known = ask(0);
  release.set_value();
  EXPECT_EQ(known.get(), "");
}

TEST_F(ProxyTest, ABodyThatCannotWaitOnDiskIsRefused) {
  proxy_options.limits.waiting_bytes = 100'000;
  options.hold = 0s;
  start("ask http POST a.test private");
  const auto answer_to = [&](std::size_t size) {
    return receive(client(fmt::format("POST http://a.test:{}/ HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n{}",
                                      origin_port, size, std::string(size, 'x'))));
  };
  EXPECT_THAT(answer_to(100'000), HasSubstr("waiting for approval"));
  EXPECT_THAT(answer_to(100'001), HasSubstr("the bodies that wait in one run may have"));
  EXPECT_FALSE(is_readable(origin, 0));
}

TEST_F(ProxyTest, ASlowNameDelaysNeitherOthersNorStopping) {
  std::promise<void> release;
  proxy_options.limits.resolve = 1s;
  proxy_options.look_up = [released = release.get_future().share()](const std::string& name) {
    if (name == "slow.test") released.wait();
    if (name == "missing.test") throw std::runtime_error("no such name");
    return std::vector{loopback};
  };
  start("allow connect *.test private");
  std::vector<Fd> slow(40);
  for (Fd& socket : slow) socket = client(get("slow.test"));
  const Fd asking = client(get("a.test"));
  answer(accept_at_origin(), asking);
  EXPECT_THAT(receive(client(get("missing.test"))), StartsWith("HTTP/1.1 502 Postern: cannot find missing.test"));
  for (const Fd& socket : slow) EXPECT_THAT(receive(socket), StartsWith("HTTP/1.1 504"));
  proxy.reset();
  release.set_value();
}

TEST_F(ProxyTest, ASlowHeadGets408AndAnIdleClientIsClosed) {
  proxy_options.limits.request_head = 1s;
  start("");
  const Fd idle = client("");
  EXPECT_THAT(receive(client("GET http://a.test/ HT")), StartsWith("HTTP/1.1 408"));
  EXPECT_EQ(receive(idle), "");
}

TEST_F(ProxyTest, SilenceEndsAnExchangeAndATunnel) {
  proxy_options.limits.silent_tunnel = 500ms;
  start("allow connect a.test private\nset network.timeout = 1s");
  const Fd tunnelled = client(tunnel("a.test"));
  EXPECT_THAT(receive(client(get("a.test"))), StartsWith("HTTP/1.1 504"));
  EXPECT_THAT(receive(tunnelled), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(receive(tunnelled), "");
}

TEST_F(ProxyTest, AnUpstreamThatNeverShakesHandsGets504) {
  proxy_options.limits.connect = 200ms;
  proxy_options.map = HostMap::parse({fmt::format("a.test=https://127.0.0.1:{}", origin_port)});
  start("allow connect a.test");
  EXPECT_THAT(receive(client(get("a.test"))), StartsWith("HTTP/1.1 504"));
}

TEST_F(ProxyTest, ClosesAbandonedAndIdleUpstreams) {
  proxy_options.limits.abandoned = proxy_options.limits.idle_upstream = 100ms;
  start("allow connect a.test private");
  client(get("a.test"));
  const Fd abandoned = accept_at_origin();
  EXPECT_THAT(receive(abandoned), StartsWith("GET"));
  EXPECT_EQ(receive(abandoned), "");

  const Fd asking = client(get("a.test"));
  const Fd idle = accept_at_origin();
  answer(idle, asking);
  EXPECT_EQ(receive(idle), "");
}

TEST_F(ProxyTest, PastTheConnectionLimitAClientGets503) {
  proxy_options.limits.connections = 1;
  start("allow connect a.test private");
  const Fd first = client("");
  EXPECT_THAT(receive(client("")), AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("limit")));
  send(first, get("a.test"));
  answer(accept_at_origin(), first);
}

TEST_F(ProxyTest, TheSandboxsLoopbackNeedsNoRuleAndTheHostsDoes) {
  std::atomic<bool> sandbox_has_sockets = true;
  proxy_options.sandbox_socket = [&](int family) { return sandbox_has_sockets ? tcp_socket(family) : Fd(); };
  start("");
  const Fd asking = client(get("localhost"));
  answer(accept_at_origin(), asking);
  EXPECT_THAT(receive(client(fmt::format("CONNECT 127.0.0.1:{} HTTP/1.1\r\n\r\n", address.port))),
              StartsWith("HTTP/1.1 403"));

  sandbox_has_sockets = false;
  EXPECT_THAT(receive(client(get("localhost"))), StartsWith("HTTP/1.1 403"));
  EXPECT_FALSE(is_readable(origin, 0));
  write(policy_file, "allow connect localhost");
  const Fd allowed = client(get("localhost"));
  answer(accept_at_origin(), allowed);
  proxy.reset();
}

TEST_F(ProxyTest, NoDescriptorOfItsOwnSurvivesExec) {
  const auto inheritable = [] {
    int count = 0;
    for (int fd = 0; fd < 256; ++fd) count += ::fcntl(fd, F_GETFD) == 0 ? 1 : 0;
    return count;
  };
  const int before = inheritable();
  start("allow connect a.test private");
  const Fd asking = client(tunnel("a.test"));
  EXPECT_THAT(receive(asking), StartsWith("HTTP/1.1 200"));
  const Fd served = accept_at_origin();
  send(served, "spliced");
  EXPECT_EQ(receive(asking), "spliced");
  EXPECT_EQ(inheritable(), before + 2);  // The test's own two.
}

}  // namespace
}  // namespace postern::gateway
