#include "sandbox/microvm/wire/strand.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include <climits>

namespace postern::sandbox::microvm {
namespace {

bool is_passing_error() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Strand::Strand(std::uint32_t id, Fd file, Flow flow)
    : id_(id), file_(std::move(file)), flow_(flow), reads_(flow != Flow::sink), writes_(flow != Flow::source) {
  struct stat status{};
  checked(::fstat(file_.get(), &status), "cannot inspect a stream");
  is_socket_ = S_ISSOCK(status.st_mode);
  // A pipe that is said to be writable has room for this much.
  const bool may_block = !is_socket_ && !S_ISREG(status.st_mode) && (::fcntl(file_.get(), F_GETFL) & O_NONBLOCK) == 0;
  if (may_block) largest_write_ = PIPE_BUF;
}

pollfd Strand::interest(bool wire_has_room) const {
  const int events = (reads_ && credit_ > 0 && wire_has_room ? POLLIN : 0) | (pending_.empty() ? 0 : POLLOUT);
  return {.fd = events != 0 ? file_.get() : -1, .events = static_cast<short>(events)};
}

void Strand::advance(const pollfd& polled, std::string& wire) {
  const auto is_due = [&](int event) {
    return (polled.events & event) != 0 && (polled.revents & (event | POLLHUP | POLLERR | POLLNVAL)) != 0;
  };
  if (is_due(POLLIN) && reads_) read(wire);
  if (is_due(POLLOUT) && !pending_.empty()) write(wire);
}

void Strand::read(std::string& wire) {
  Frame frame{.kind = FrameKind::data, .id = id_, .payload = std::string(std::min(credit_, max_payload / 2), '\0')};
  const ssize_t size = ::read(file_.get(), frame.payload.data(), frame.payload.size());
  if (size < 0 && is_passing_error()) return;
  if (size > 0) {
    credit_ -= size;
    frame.payload.resize(size);
    return append_frame(wire, frame);
  }
  const bool breaks_off = size < 0 || flow_ == Flow::terminal;
  append_frame(wire, {FrameKind::end, id_, breaks_off ? 1U : 0U});
  reads_ = false;
  if (!breaks_off) return;
  writes_ = false;
  pending_.clear();
}

void Strand::write(std::string& wire) {
  const std::size_t most = std::min(pending_.size(), largest_write_);
  const ssize_t size = is_socket_ ? ::send(file_.get(), pending_.data(), most, MSG_DONTWAIT | MSG_NOSIGNAL)
                                  : ::write(file_.get(), pending_.data(), most);
  if (size < 0 && is_passing_error()) return;
  if (size < 0) {
    append_frame(wire, {FrameKind::stop, id_});
    writes_ = false;
    pending_.clear();
    return;
  }
  pending_.erase(0, size);
  uncredited_ += size;
  if (uncredited_ >= stream_window / 4) {
    append_frame(wire, {FrameKind::credit, id_, static_cast<std::uint32_t>(std::exchange(uncredited_, 0))});
  }
  if (has_ended_ && pending_.empty()) finish_writing();
}

// A reset must arrive as one, or a response that was cut short could pass for whole.
void Strand::finish_writing() {
  writes_ = false;
  if (flow_ != Flow::connection) return;
  constexpr linger reset{.l_onoff = 1, .l_linger = 0};
  if (is_broken_off_) {
    ::setsockopt(file_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  } else {
    ::shutdown(file_.get(), SHUT_WR);
  }
}

void Strand::receive(const Frame& frame, std::string& wire) {
  if (frame.kind == FrameKind::stop) {
    reads_ = false;
  } else if (frame.kind == FrameKind::credit) {
    credit_ += frame.number;
    if (credit_ > stream_window) throw WireError("a stream was given credit for more than it has sent");
  } else if (frame.kind == FrameKind::end) {
    has_ended_ = true;
    is_broken_off_ = frame.number != 0;
    if (is_broken_off_) reads_ = false;
    if (writes_ && pending_.empty()) finish_writing();
  } else if (flow_ == Flow::source || has_ended_ ||
             pending_.size() + uncredited_ + frame.payload.size() > stream_window) {
    throw WireError("a stream was sent more than it has room for");
  } else if (writes_) {
    pending_ += frame.payload;
    if (is_socket_ && !pending_.empty()) write(wire);  // It cannot block, and this saves a round.
  }
}

}  // namespace postern::sandbox::microvm
