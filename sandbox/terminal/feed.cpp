#include "sandbox/terminal/feed.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>

#include "sandbox/os/io.h"

namespace postern::sandbox {

Feed::Feed(Fd source, Fd sink, std::string farewell)
    : source_(std::move(source)), sink_(std::move(sink)), farewell_(std::move(farewell)) {}

pollfd Feed::interest() const {
  return pending_.empty() ? pollfd{.fd = source_.get(), .events = POLLIN}
                          : pollfd{.fd = sink_.get(), .events = POLLOUT};
}

std::string Feed::advance() {
  std::string bytes = wants_input() ? read_source() : "";
  write_sink();
  if (!source_ && pending_.empty()) sink_ = {};
  return bytes;
}

std::string Feed::read_source() {
  constexpr std::size_t piece = 65536;
  std::string bytes(piece, '\0');
  const ssize_t size = ::read(source_.get(), bytes.data(), bytes.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return {};
  if (size <= 0) {
    source_ = {};
    pending_ = farewell_;
    return {};
  }
  bytes.resize(size);
  return pending_ = bytes;
}

void Feed::write_sink() {
  const ssize_t written = ::write(sink_.get(), pending_.data(), pending_.size());
  if (written >= 0) {
    pending_.erase(0, written);
  } else if (errno != EAGAIN && errno != EINTR) {
    pending_.clear();
  }
}

FileInput::FileInput() {
  PipeEnds ends = make_pipe();
  pipe_ = std::move(ends.reader);
  Fd sink = std::move(ends.writer);
  make_nonblocking(sink);
  feed_ = Feed(duplicate(STDIN_FILENO), std::move(sink));
}

FileInput::~FileInput() {
  int in_pipe = 0;
  ::ioctl(pipe_.get(), FIONREAD, &in_pipe);
  ::lseek(STDIN_FILENO, -static_cast<off_t>(in_pipe + feed_.undelivered()), SEEK_CUR);
}

}  // namespace postern::sandbox
