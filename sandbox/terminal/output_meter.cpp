#include "sandbox/terminal/output_meter.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>

#include <climits>
#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/os/io.h"

namespace postern::sandbox {
namespace {

std::pair<dev_t, ino_t> stream_identity(int fd) {
  struct stat status{};
  checked(::fstat(fd, &status), "cannot inspect a standard stream");
  return {status.st_dev, status.st_ino};
}

// The longest start of `bytes` that fits, and does not end inside a UTF-8 character.
std::size_t fitting_size(std::string_view bytes, std::uint64_t room) {
  if (bytes.size() <= room) return bytes.size();
  std::size_t size = room;
  while (size > 0 && room - size < 3 && grammar::continues_character(bytes[size])) --size;
  return size;
}

}  // namespace

OutputMeter::OutputMeter(std::uint64_t limit)
    : is_joined_(stream_identity(STDOUT_FILENO) == stream_identity(STDERR_FILENO)), room_(limit) {
  for (int sink = STDOUT_FILENO; sink <= (is_joined_ ? STDOUT_FILENO : STDERR_FILENO); ++sink) {
    PipeEnds ends = make_pipe();
    Lane& lane = lanes_.at(sink - STDOUT_FILENO);
    lane = {.sink = sink, .source = std::move(ends.reader), .command_end = std::move(ends.writer)};
    make_nonblocking(lane.source);
  }
  error_pipe_ = stream_identity(errors().source.get()).second;
}

void OutputMeter::connect(Streams& streams) {
  streams.files[STDERR_FILENO] = duplicate(errors().command_end.get());
  streams.files[STDOUT_FILENO] = std::move(lanes_[0].command_end);
  lanes_[1].command_end = {};
}

pollfd OutputMeter::interest(std::size_t lane) const {
  const Lane& chosen = lanes_.at(lane);
  return chosen.pending.empty() ? pollfd{.fd = chosen.source.get(), .events = POLLIN}
                                : pollfd{.fd = chosen.sink, .events = POLLOUT};
}

void OutputMeter::advance(std::size_t lane) {
  Lane& chosen = lanes_.at(lane);
  if (chosen.pending.empty()) {
    read_piece(chosen);
    return;
  }
  // The stream is shared and cannot be made non-blocking, but a pipe that polls as writable takes this much.
  const std::size_t size = std::min<std::size_t>(chosen.pending.size(), PIPE_BUF);
  const ssize_t written = ::write(chosen.sink, chosen.pending.data(), size);
  if (written >= 0) {
    chosen.pending.erase(0, written);
  } else if (errno != EAGAIN && errno != EINTR) {
    chosen.pending.clear();
    chosen.source = {};  // The command learns that its reader has gone.
  }
}

std::size_t OutputMeter::read_piece(Lane& lane) {
  std::array<char, 65536> buffer{};
  const ssize_t size = ::read(lane.source.get(), buffer.data(), buffer.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  if (size <= 0) {
    lane.source = {};
    return 0;
  }
  const std::string_view bytes(buffer.data(), size);
  const std::size_t kept = fitting_size(bytes, room_);
  room_ = kept < bytes.size() ? 0 : room_ - kept;
  passed_ += kept;
  lane.pending.append(bytes.substr(0, kept));
  lane.dropped += bytes.size() - kept;
  if (kept > 0) lane.is_in_line = bytes[kept - 1] != '\n';
  return bytes.size();
}

std::string OutputMeter::finish() {
  for (Lane& lane : lanes_) {
    // Only what is there now: without a sandbox, something that escaped could go on writing for ever.
    int left = 0;
    ::ioctl(lane.source.get(), FIONREAD, &left);
    while (write_all(lane.sink, std::exchange(lane.pending, {})) && left > 0) {
      const std::size_t size = read_piece(lane);
      left = size == 0 ? 0 : left - static_cast<int>(size);
    }
  }
  if (lanes_[0].dropped + lanes_[1].dropped == 0) return {};
  const std::string dropped = is_joined_ ? fmt::format("{} more", lanes_[0].dropped)
                                         : fmt::format("{} more of standard output and {} of standard error",
                                                       lanes_[0].dropped, lanes_[1].dropped);
  return fmt::format("{}postern: output was cut after {} bytes; {} were dropped\n", errors().is_in_line ? "\n" : "",
                     passed_, dropped);
}

}  // namespace postern::sandbox
