#include "gateway/proxy/io/stream.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/core.h>

namespace postern::gateway {
namespace {

using Next = Progress::Next;

// The buffer doubles while reads fill it. Unused input makes it grow further, which its users' limits bound.
constexpr std::size_t first_buffer_size = std::size_t{4} * 1024;
constexpr std::size_t streaming_buffer_size = std::size_t{64} * 1024;
constexpr int pipe_size = 1024 * 1024;
constexpr std::size_t max_spare_pipes = 4;
// Once a user's pipes have 64 MiB between them, the kernel makes all their new ones tiny.
constexpr long max_large_pipes = 16;

struct Pipe {
  sandbox::Fd out;
  sandbox::Fd in;
  std::shared_ptr<const bool> large;  // Its copies count the pipes that have `pipe_size`.
};

// A tunnel holds a pipe only while bytes are in it, so an idle one costs just its two sockets.
thread_local std::vector<Pipe> spare_pipes;

std::optional<Pipe> borrow_pipe() {
  if (!spare_pipes.empty()) {
    Pipe pipe = std::move(spare_pipes.back());
    spare_pipes.pop_back();
    return pipe;
  }
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) return std::nullopt;
  thread_local const auto large = std::make_shared<const bool>();
  // A smaller pipe is only slower.
  const bool is_large = large.use_count() <= max_large_pipes && ::fcntl(ends[0], F_SETPIPE_SZ, pipe_size) >= 0;
  return Pipe{sandbox::Fd(ends[0]), sandbox::Fd(ends[1]), is_large ? large : nullptr};
}

void return_empty_pipe(Pipe pipe) {
  if (pipe.large && spare_pipes.size() < max_spare_pipes) spare_pipes.push_back(std::move(pipe));
}

ssize_t splice_some(int from, int to, std::size_t size) {
  return ::splice(from, nullptr, to, nullptr, size, SPLICE_F_MOVE | SPLICE_F_NONBLOCK);
}

}  // namespace

Stream::Stream(const Executor& executor, sandbox::Fd socket, Peer peer) : descriptor_(executor), peer_(peer) {
  descriptor_.assign(socket.get());
  const int fd = socket.release();
  descriptor_.native_non_blocking(true);
  const int on = 1;
  ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Task<> Stream::wait(Next next) {
  throw_if_interrupted();
  boost::system::error_code error;
  auto token = boost::asio::redirect_error(as_task, error);
  const auto kind = next == Next::await_writable ? Descriptor::wait_write : Descriptor::wait_read;
  co_await descriptor_.async_wait(kind, token);
  throw_if_interrupted();
  if (error) throw Failure(Status::unavailable, "cannot wait for a connection: " + error.message());
}

Progress Stream::progress(ssize_t result, Next if_blocked) const {
  if (result >= 0) return {.bytes = static_cast<std::size_t>(result)};
  if (errno == EAGAIN) return {.next = if_blocked};
  const std::string cause = std::generic_category().message(errno);
  if (peer_ == Peer::client) throw Failure(Status::bad_request, "the connection to the client broke: " + cause);
  throw Failure(Status::bad_gateway, "the connection to the upstream broke: " + cause);
}

void Stream::count(std::uint64_t& counter, std::size_t bytes) {
  counter += bytes;
  last_active_ = Clock::now();
}

Task<int> Stream::connect(SocketAddress address) {
  int error = begin_connect(socket(), address);
  if (error != 0) co_return error;
  // A wake-up may be stale: before `connect`, the socket was reported as hung up.
  while (poll_now(POLLOUT) == 0) co_await wait(Next::await_writable);
  socklen_t size = sizeof error;
  co_return ::getsockopt(socket(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

Task<> Stream::start_tls(Tls tls) {
  tls_ = std::move(tls);
  input_ = {};
  for (Progress step = tls_->handshake(); step.next != Next::go_on; step = tls_->handshake()) co_await wait(step.next);
}

std::span<char> Stream::make_room() {
  const std::size_t kept = input_.size();
  if (kept > 0 && input_.data() != buffer_.data()) std::memmove(buffer_.data(), input_.data(), kept);
  if (kept == buffer_.size() || (last_read_was_full_ && buffer_.size() < streaming_buffer_size)) {
    buffer_.resize(std::max(first_buffer_size, 2 * buffer_.size()));
  }
  input_ = {buffer_.data(), kept};
  return std::span(buffer_).subspan(kept);
}

// It waits before it reads, so that a fast peer cannot keep the thread to itself.
Task<bool> Stream::fill() {
  throw_if_interrupted();
  Progress step{.next = tls_ && tls_->has_pending() ? Next::go_on : Next::await_readable};
  do {
    if (step.next != Next::go_on) co_await wait(step.next);
    const std::span<char> room = make_room();
    step = tls_ ? tls_->read(room) : progress(::recv(socket(), room.data(), room.size(), 0), Next::await_readable);
    last_read_was_full_ = step.bytes == room.size();
  } while (step.next != Next::go_on);
  input_ = {input_.data(), input_.size() + step.bytes};
  count(traffic_.read, step.bytes);
  co_return step.bytes > 0;
}

Task<> Stream::write(std::string_view bytes) {
  throw_if_interrupted();
  is_writing_ = true;
  while (!bytes.empty()) {
    const Progress step =
        tls_ ? tls_->write(bytes)
             : progress(::send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL), Next::await_writable);
    bytes.remove_prefix(step.bytes);
    count(traffic_.written, step.bytes);
    if (step.next != Next::go_on) co_await wait(step.next);
  }
  is_writing_ = false;
}

void Stream::write_last_words(std::string_view bytes) {
  if (is_writing_ || bytes.empty()) return;
  try {
    tls_ ? tls_->write(bytes) : progress(::send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL), Next::go_on);
  } catch (const Failure&) {
    is_writing_ = true;
  }
}

Task<> Stream::relay_to(Stream& to) {
  for (bool more = true; more;) {
    const std::string_view bytes = std::exchange(input_, {});
    co_await to.write(bytes);
    if (!tls_ && !to.tls_) co_await splice_to(to);
    more = co_await fill();
  }
  to.end_writing();
}

// Returns at the end of the stream, or when no descriptors are left for a pipe. An ordinary read takes over from both.
Task<> Stream::splice_to(Stream& to) {
  while (true) {
    co_await wait(Next::await_readable);
    std::optional<Pipe> pipe = borrow_pipe();
    if (!pipe) co_return;
    const Progress taken = progress(splice_some(socket(), pipe->in.get(), pipe_size), Next::await_readable);
    count(traffic_.read, taken.bytes);
    for (std::size_t left = taken.bytes; left > 0;) {
      const Progress given = to.progress(splice_some(pipe->out.get(), to.socket(), left), Next::await_writable);
      left -= given.bytes;
      to.count(to.traffic_.written, given.bytes);
      if (given.next != Next::go_on) co_await to.wait(given.next);
    }
    return_empty_pipe(std::move(*pipe));
    // Also after a wake-up with nothing to splice, as for urgent data, which only an ordinary read steps over.
    if (taken.bytes == 0) co_return;
  }
}

void Stream::end_writing() {
  if (tls_) tls_->send_close();
  ::shutdown(socket(), SHUT_WR);
}

void Stream::end_tls() {
  if (tls_ && !interruption_) tls_->send_close();
}

void Stream::close_abruptly() {
  closes_abruptly_ = true;
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void Stream::interrupt(const Failure& cause) {
  if (!interruption_) interruption_ = cause;
  descriptor_.cancel();
}

void Stream::throw_if_interrupted() const {
  if (interruption_) throw Failure(*interruption_);
}

void Stream::check_deadline(Clock::time_point now) {
  if (now < deadline_) return;
  clear_deadline();
  interrupt(peer_ == Peer::client
                ? Failure(Status::request_timeout, "the request did not arrive in time")
                : Failure(Status::gateway_timeout, "the upstream did not accept the connection in time"));
}

short Stream::poll_now(short events) {
  pollfd entry{.fd = socket(), .events = events};
  return ::poll(&entry, 1, 0) < 0 ? short{POLLERR} : entry.revents;
}

bool Stream::peer_has_closed() { return poll_now(POLLRDHUP) != 0; }

bool Stream::is_at_rest() { return input_.empty() && !(tls_ && tls_->has_pending()) && poll_now(POLLIN) == 0; }

}  // namespace postern::gateway
