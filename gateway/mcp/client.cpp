#include "gateway/mcp/client.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <climits>

#include "sandbox/os/io.h"
#include "sandbox/terminal/streams.h"

namespace postern::gateway::mcp {

Client::Client()
    : signals_{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
      input_(sandbox::duplicate(STDIN_FILENO)),
      output_(sandbox::duplicate(STDOUT_FILENO)) {
  sandbox::block_signals({SIGPIPE});
  sandbox::close_standard_input();
  sandbox::checked(::dup2(STDERR_FILENO, STDOUT_FILENO), "cannot set standard output aside");
}

// If nobody reads it any more, `wait` finds that out.
void Client::send(std::string_view line) {
  const std::lock_guard lock(writing_);
  while (!line.empty() && await_room()) {
    const std::string_view piece = line.substr(0, PIPE_BUF);  // More might block.
    if (!sandbox::write_all(output_.get(), piece)) return;
    line.remove_prefix(piece.size());
  }
}

bool Client::await_room() {
  constexpr int patience_milliseconds = 2000;
  pollfd room{output_.get(), POLLOUT, 0};
  while (!is_deaf_ && ::poll(&room, 1, patience_milliseconds) == 0) {
    is_deaf_ = has_signalled_ || sandbox::becomes_readable(signals_.fd(), {});
  }
  return !is_deaf_;
}

bool Client::wait(const std::vector<int>& others, int milliseconds) {
  std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}, {output_.get(), 0, 0}, {input_.get(), POLLIN, 0}};
  const std::ptrdiff_t own = std::ssize(watched);
  watched.reserve(watched.size() + others.size());
  for (const int other : others) watched.push_back({other, POLLIN, 0});
  sandbox::checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), milliseconds)), "cannot wait");

  if (watched[0].revents != 0) {
    has_signalled_ = true;
    exit_status_ = 128 + signals_.next().number;
  } else if (watched[1].revents != 0) {
    exit_status_ = 0;
  } else if (std::any_of(watched.begin() + own, watched.end(), [](const pollfd& each) { return each.revents != 0; })) {
    return false;
  } else if (watched[2].revents != 0) {
    read();
  }
  return true;
}

void Client::read() {
  std::array<char, 65536> block{};
  const ssize_t count = ::read(input_.get(), block.data(), block.size());
  if (count > 0) return lines_.feed({block.data(), static_cast<std::size_t>(count)});
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  lines_.feed("\n");  // The last line may lack it.
  input_ = {};
}

}  // namespace postern::gateway::mcp
