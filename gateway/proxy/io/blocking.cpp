#include "gateway/proxy/io/blocking.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <future>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>

#include "gateway/proxy/proxy.h"
#include "sandbox/os/thread.h"

namespace postern::gateway {
namespace {

using Addresses = std::vector<policy::IpAddress>;

int milliseconds_left(const Patience& patience) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(patience.deadline - std::chrono::steady_clock::now());
  if (left.count() <= 0) throw std::runtime_error("there was no answer in time");
  return static_cast<int>(left.count());
}

void wait(int fd, Progress::Next next, const Patience& patience) {
  std::array<pollfd, 2> watched{{
      {.fd = fd, .events = next == Progress::Next::await_readable ? short{POLLIN} : short{POLLOUT}},
      {.fd = patience.cancelled, .events = POLLIN},
  }};
  while (::poll(watched.data(), watched.size(), milliseconds_left(patience)) <= 0) continue;
  if (watched[1].revents != 0) throw std::runtime_error("the call was cancelled");
}

// The system's resolver has no deadline, so its thread is left behind if it takes too long.
Addresses look_up(const policy::Host& host, const Patience& patience) {
  if (host.address()) return {*host.address()};
  if (host.is_loopback()) return {policy::IpAddress::v4({127, 0, 0, 1}), *policy::IpAddress::parse("::1")};
  const auto done = std::make_shared<sandbox::Fd>(sandbox::checked(::eventfd(0, EFD_CLOEXEC), "cannot look it up"));
  const auto task =
      std::make_shared<std::packaged_task<Addresses()>>([name = host.text()] { return system_look_up(name); });
  std::future<Addresses> result = task->get_future();
  sandbox::start_without_signals([task, done] {
    (*task)();
    ::eventfd_write(done->get(), 1);
  }).detach();
  wait(done->get(), Progress::Next::await_readable, patience);
  return result.get();
}

Progress progress(ssize_t result, Progress::Next if_blocked) {
  if (result < 0 && (errno == EAGAIN || errno == EINTR)) return {.next = if_blocked};
  return {.bytes = static_cast<std::size_t>(sandbox::checked(result, "the connection broke"))};
}

}  // namespace

bool may_dial(const policy::IpAddress& address) { return policy::classify(address) != policy::AddressClass::forbidden; }

BlockingConnection BlockingConnection::open(const policy::Url& url, Patience patience) {
  std::string cause = "it has only link-local, metadata or reserved addresses";
  for (const policy::IpAddress& address : look_up(url.endpoint.host, patience)) {
    if (!may_dial(address)) continue;
    const SocketAddress peer{address, url.endpoint.port};
    BlockingConnection connection(tcp_socket(peer.family()), patience);
    try {
      connection.connect(peer);
    } catch (const std::system_error& error) {
      // That this machine has no IPv6 says less than what another address answered.
      if (address.is_v4() || !cause.starts_with("cannot connect")) cause = error.what();
      continue;
    }
    if (url.scheme == policy::Scheme::https) {
      connection.tls_ = Tls::to_upstream(connection.socket_.get(), url.endpoint.host,
                                         connection.trust_.context_with({}), Versions::only_http1);
      connection.persist([&] { return connection.tls_->handshake(); });
    }
    return connection;
  }
  throw std::runtime_error(cause);
}

void BlockingConnection::connect(const SocketAddress& address) {
  int error = socket_ ? begin_connect(socket_.get(), address) : errno;
  if (error == 0) {
    wait(socket_.get(), Progress::Next::await_writable, patience_);
    socklen_t size = sizeof error;
    ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  }
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot connect");
  const int on = 1;
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void BlockingConnection::write(std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(persist([&] {
      if (tls_) return tls_->write(bytes);
      return progress(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), Progress::Next::await_writable);
    }));
  }
}

std::string BlockingConnection::read_message(MessageReader& reader, std::size_t max_body_bytes) {
  std::string body;
  bool has_head = false;
  for (std::string unread; !has_head || !reader.done();) {
    if (!read_more(unread)) {
      if (!has_head) throw std::runtime_error("the connection was closed");
      reader.read_end();
      break;
    }
    std::string_view input = unread;
    has_head = has_head || reader.read_final_head(input);
    if (has_head) reader.read_body(input, body);
    if (body.size() > max_body_bytes) {
      throw std::runtime_error(fmt::format("the body is over {} KiB", max_body_bytes >> 10));
    }
    unread.erase(0, unread.size() - input.size());
  }
  return body;
}

bool BlockingConnection::read_more(std::string& unread) {
  std::array<char, 16384> piece{};
  const std::size_t size = persist([&] {
    if (tls_) return tls_->read(piece);
    return progress(::recv(socket_.get(), piece.data(), piece.size(), 0), Progress::Next::await_readable);
  });
  unread.append(piece.data(), size);
  return size > 0;
}

std::size_t BlockingConnection::persist(const std::function<Progress()>& attempt) {
  for (;;) {
    milliseconds_left(patience_);
    const Progress made = attempt();
    if (made.next == Progress::Next::go_on) return made.bytes;
    wait(socket_.get(), made.next, patience_);
  }
}

Posted post_once(const policy::Url& url, std::string_view more_headers, std::string_view body,
                 std::size_t max_answer_bytes, Patience patience) {
  BlockingConnection connection = BlockingConnection::open(url, patience);
  connection.write(fmt::format("POST {} HTTP/1.1\r\nHost: {}\r\n{}Content-Length: {}\r\nConnection: close\r\n\r\n{}",
                               url.target(), url.authority(), more_headers, body.size(), body));
  MessageReader reader(MessageReader::Kind::response);
  std::string answer = connection.read_message(reader, max_answer_bytes);
  return {std::move(reader.head()), std::move(answer)};
}

}  // namespace postern::gateway
