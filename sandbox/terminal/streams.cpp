#include "sandbox/terminal/streams.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "sandbox/os/fd.h"
#include "sandbox/sockets/peer.h"

namespace postern::sandbox {
namespace {

int socket_option(int fd, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  checked(::getsockopt(fd, SOL_SOCKET, name, &value, &size), "cannot inspect a standard stream");
  return value;
}

[[noreturn]] void refuse(int fd, std::string_view what) {
  constexpr std::array names{"input", "output", "error"};
  throw grammar::BadValue(
      fmt::format("standard {} is {}, which would give the command a way out of the sandbox", names.at(fd), what),
      "connect it to a pipe, a file or /dev/null");
}

StreamKind kind_of(int fd) {
  if (::isatty(fd) == 1) return StreamKind::terminal;
  struct stat status{};
  checked(::fstat(fd, &status), "cannot inspect a standard stream");
  if (S_ISDIR(status.st_mode)) refuse(fd, "a folder");
  if (S_ISSOCK(status.st_mode)) {
    if (socket_option(fd, SO_DOMAIN) != AF_UNIX) refuse(fd, "a network socket");
    if (socket_option(fd, SO_TYPE) != SOCK_STREAM) refuse(fd, "a datagram socket");
    // It belongs to the host's network namespace, whose abstract names it could still connect to.
    if (!is_connected(fd)) refuse(fd, "a socket that is not connected");
    return StreamKind::pipe;
  }
  if (S_ISFIFO(status.st_mode)) return StreamKind::pipe;
  if (S_ISCHR(status.st_mode) || (::fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY) return StreamKind::other;
  if (fd != STDIN_FILENO) refuse(fd, "a file that was opened only for reading");
  return StreamKind::file_for_reading;
}

StreamRoute route_of(TtyChoice choice, StreamKind kind) {
  if (choice == TtyChoice::yes || (choice == TtyChoice::automatic && kind == StreamKind::terminal)) {
    return StreamRoute::terminal;
  }
  return kind == StreamKind::file_for_reading ? StreamRoute::feed : StreamRoute::direct;
}

}  // namespace

void fill_standard_streams() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) checked(::open("/dev/null", O_RDWR), "cannot open /dev/null");
  }
}

void close_standard_input() {
  const Fd nothing(checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "cannot open /dev/null"));
  checked(::dup2(nothing.get(), STDIN_FILENO), "cannot close standard input");
}

StreamKinds inspect_standard_streams() { return {kind_of(0), kind_of(1), kind_of(2)}; }

bool StreamPlan::needs_terminal() const { return std::ranges::count(routes, StreamRoute::terminal) > 0; }

StreamPlan plan_streams(TtyChoice choice, const StreamKinds& kinds) {
  StreamPlan plan;
  std::ranges::transform(kinds, plan.routes.begin(), [&](StreamKind kind) { return route_of(choice, kind); });
  const bool alone = kinds[0] == StreamKind::terminal && std::ranges::count(kinds, StreamKind::pipe) == 0;
  plan.shares_terminal = choice == TtyChoice::automatic && plan.needs_terminal() && !alone;
  return plan;
}

}  // namespace postern::sandbox
