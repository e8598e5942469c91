// The load for https.py: prints how many requests a proxy answered through its tunnels. wrk cannot send CONNECT, and a
// client in Python takes a third of a core from the proxy.
// Usage: https_bench PROXY_PORT ORIGIN_PORT CONNECTIONS SECONDS
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>
#include <openssl/ssl.h>

namespace {

using Tls = std::unique_ptr<SSL, decltype(&SSL_free)>;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

Tls open_tunnel(SSL_CTX* context, std::uint16_t proxy, const std::string& origin) {
  const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
  if (socket < 0) throw std::runtime_error("no socket");
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(proxy), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  require(::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, "no proxy");
  const std::string head = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n\r\n", origin);
  std::array<char, 4096> reply{};
  require(::send(socket, head.data(), head.size(), 0) > 0 && ::recv(socket, reply.data(), reply.size() - 1, 0) > 0 &&
              std::string_view(reply.data()).starts_with("HTTP/1.1 200"),
          "no tunnel");
  Tls tls(SSL_new(context), SSL_free);
  require(SSL_set_fd(tls.get(), socket) == 1 && SSL_connect(tls.get()) == 1, "no handshake");
  return tls;
}

void send_request(const Tls& tls, const std::string& request) {
  require(SSL_write(tls.get(), request.data(), static_cast<int>(request.size())) > 0, "a request was not sent");
}

// Reads the records that have come. Only a response's last byte is NUL.
bool finishes_response(const Tls& tls) {
  static std::array<char, 16384> buffer;
  const int size = SSL_read(tls.get(), buffer.data(), buffer.size());
  require(size > 0, "a connection ended");
  const std::string_view data(buffer.data(), size);
  require(!data.starts_with("HTTP/") || data.starts_with("HTTP/1.1 200"), "a request failed");
  return data.ends_with('\0') || (SSL_has_pending(tls.get()) == 1 && finishes_response(tls));
}

std::uint64_t count_answers(const std::vector<Tls>& tunnels, const std::string& request, std::chrono::seconds time) {
  std::vector<pollfd> sockets;
  sockets.reserve(tunnels.size());
  for (const Tls& tls : tunnels) {
    sockets.push_back({.fd = SSL_get_fd(tls.get()), .events = POLLIN});
    send_request(tls, request);
  }
  std::uint64_t answered = 0;
  for (const auto end = std::chrono::steady_clock::now() + time; std::chrono::steady_clock::now() < end;) {
    ::poll(sockets.data(), sockets.size(), 100);
    for (std::size_t i = 0; i < sockets.size(); ++i) {
      if (sockets[i].revents == 0 || !finishes_response(tunnels[i])) continue;
      ++answered;
      send_request(tunnels[i], request);
    }
  }
  return answered;
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 5, "usage: https_bench PROXY_PORT ORIGIN_PORT CONNECTIONS SECONDS");
  const std::string origin = fmt::format("127.0.0.1:{}", argv[2]);
  const std::string request = fmt::format("GET /data HTTP/1.1\r\nHost: {}\r\n\r\n", origin);
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_set_read_ahead(context.get(), 1);  // One read for a record, not two.
  std::vector<Tls> tunnels;
  while (tunnels.size() < std::stoul(argv[3])) {
    tunnels.push_back(open_tunnel(context.get(), static_cast<std::uint16_t>(std::stoi(argv[1])), origin));
  }
  // The handshakes with the origin are over before the clock starts.
  for (const Tls& tls : tunnels) send_request(tls, request);
  for (const Tls& tls : tunnels) {
    while (!finishes_response(tls)) {
    }
  }
  fmt::print("{}\n", count_answers(tunnels, request, std::chrono::seconds(std::stoi(argv[4]))));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
