#include "sandbox/microvm/guest/agent.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <fstream>
#include <set>
#include <sstream>
#include <utility>

#include "sandbox/microvm/guest/exec_relay.h"
#include "sandbox/microvm/wire/loopback.h"
#include "sandbox/os/io.h"

namespace postern::sandbox::microvm {
namespace {

// Nothing tells us when a held caller is killed or the terminal's mode changes.
constexpr int look_again_ms = 500;

std::vector<std::uint16_t> listening_ports() {
  constexpr std::string_view listening = "0A";
  std::set<std::uint16_t> ports;
  for (const char* name : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream table(name);
    std::string line;
    std::getline(table, line);
    while (ports.size() < max_ports && std::getline(table, line)) {
      std::string slot;
      std::string local;
      std::string remote;
      std::string state;
      std::istringstream(line) >> slot >> local >> remote >> state;
      if (state != listening) break;  // Those come first.
      ports.insert(static_cast<std::uint16_t>(std::stoul(local.substr(local.find(':') + 1), nullptr, 16)));
    }
  }
  return {ports.begin(), ports.end()};
}

Fd dial(std::uint16_t port) {
  for (const int family : {AF_INET, AF_INET6}) {
    if (Fd socket = connect_to_loopback(Fd(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)), family, port)) {
      return socket;
    }
  }
  return {};
}

std::optional<std::uint64_t> inode_of(const Fd& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 ? std::optional<std::uint64_t>(status.st_ino) : std::nullopt;
}

class Agent {
 public:
  Agent(Link& link, Confinement& stage, uid_t user, void (*set_clock)(const timespec&))
      : link_(link), stage_(stage), user_(user), set_clock_(set_clock), listeners_(stage.await_ready()) {}

  void serve() {
    link_.send({FrameKind::ready, 0, wire_version});
    const auto handle = [this](const Frame& frame) { obey(frame); };
    while (link_.turn(handle, master_ || (execs_ && execs_->has_questions()) ? look_again_ms : -1)) {
      if (execs_) execs_->withdraw_abandoned();
      follow_terminal();
    }
  }

 private:
  void obey(const Frame& frame) {
    switch (frame.kind) {
      case FrameKind::start: return start(read_start(frame.payload));
      case FrameKind::signal: return stage_.signal(static_cast<int>(frame.number));
      case FrameKind::resume: return stage_.resume(static_cast<Ground>(frame.number));
      case FrameKind::wind_down: return stage_.wind_down();
      case FrameKind::resize: return resize(read_size(frame.payload));
      case FrameKind::tell: return execs_.value().tell(frame.id, frame.payload);
      case FrameKind::answer: return execs_.value().answer(frame.id, static_cast<int>(frame.number));
      case FrameKind::ask_ports: return link_.send({FrameKind::ports, frame.id, 0, encoded(listening_ports())});
      case FrameKind::dial:
        return link_.carry(frame.id, dial(static_cast<std::uint16_t>(frame.number)), Flow::connection);
      default: throw WireError("a message is not one that the gate may send");
    }
  }

  // Returns the command's end of a pipe. It must own that, to open it again as /dev/stdout.
  Fd open_stream(std::uint32_t id) {
    PipeEnds ends = make_pipe();
    Fd ours = std::move(ends.reader);
    Fd theirs = std::move(ends.writer);
    if (id == stream_id::input) std::swap(ours, theirs);
    checked(::fchown(theirs.get(), user_, static_cast<gid_t>(-1)), "cannot hand over a pipe");
    make_nonblocking(ours);
    link_.carry(id, std::move(ours), id == stream_id::input ? Flow::sink : Flow::source);
    return theirs;
  }

  void start(const Start& order) {
    set_clock_(order.time);
    Streams streams{.terminal = order.terminal};
    for (const std::uint32_t id : {stream_id::input, stream_id::output, stream_id::errors}) {
      if (order.routes[id] == Start::Route::own_stream) streams.files[id] = open_stream(id);
      if (order.routes[id] == Start::Route::with_output) streams.files[id] = duplicate(streams.files[1].get());
    }
    execs_.emplace(link_, std::move(listeners_.execs), inode_of(streams.files[stream_id::errors]));
    master_ = stage_.start(order.invocation, std::move(streams));
    if (master_) {
      make_nonblocking(master_);
      link_.carry(stream_id::terminal, duplicate(master_.get()), Flow::terminal);
    }
    make_nonblocking(listeners_.network);
    link_.watch_listener(listeners_.network.get(), [this] { pass_connection(); });
    link_.watch(stage_.events(), [this] { pass_event(); });
  }

  void pass_connection() {
    Fd socket = accept_connection(listeners_.network);
    if (!socket) return;
    const std::uint32_t id = std::exchange(next_connection_, next_connection_ + 2);
    link_.send({FrameKind::connection, id});
    link_.carry(id, std::move(socket), Flow::connection);
  }

  void pass_event() {
    const CommandEvent event = stage_.next_event();
    const auto number = static_cast<std::uint32_t>(event.number);
    if (event.kind == CommandEvent::Kind::stopped) return link_.send({FrameKind::stopped, 0, number});
    link_.watch(stage_.events(), {});
    link_.send({event.kind == CommandEvent::Kind::exited ? FrameKind::exited : FrameKind::killed, 0, number});
  }

  void resize(const winsize& size) const { ::ioctl(master_.get(), TIOCSWINSZ, &size); }

  void follow_terminal() {
    if (!link_.carries(stream_id::terminal)) master_ = {};  // That hangs it up.
    termios mode{};
    if (!master_ || ::tcgetattr(master_.get(), &mode) != 0) return;
    const bool reads_keys = (mode.c_lflag & ICANON) == 0;
    if (std::exchange(reads_keys_, reads_keys) != reads_keys)
      link_.send({FrameKind::key_mode, 0, reads_keys ? 1U : 0U});
  }

  Link& link_;
  Confinement& stage_;
  uid_t user_;
  void (*set_clock_)(const timespec&);
  Listeners listeners_;
  std::optional<ExecRelay> execs_;
  Fd master_;
  std::optional<bool> reads_keys_;
  std::uint32_t next_connection_ = stream_id::first_connection;
};

}  // namespace

Setup await_setup(Link& link) {
  std::optional<Setup> setup;
  const auto take = [&](const Frame& frame) {
    if (frame.kind != FrameKind::setup || frame.number != wire_version) throw WireError("the gate is another version");
    setup = read_setup(frame.payload);
  };
  while (!setup) {
    if (!link.turn(take)) throw WireError("the gate has gone");
  }
  return std::move(*setup);
}

void serve_gate(Link& link, Confinement& stage, uid_t user, void (*set_clock)(const timespec&)) {
  Agent(link, stage, user, set_clock).serve();
}

}  // namespace postern::sandbox::microvm
