#include "sandbox/microvm/host/liaison.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "sandbox/microvm/wire/loopback.h"
#include "sandbox/os/io.h"
#include "sandbox/os/thread.h"
#include "sandbox/stage/protocol.h"

namespace postern::sandbox::microvm {
namespace {

// The proxy waits meanwhile.
constexpr std::chrono::seconds ports_patience{10};
constexpr std::chrono::seconds output_patience{2};
constexpr int look_again_ms = 100;

std::array<Start::Route, 3> routes_of(const Streams& streams) {
  std::array<Start::Route, 3> routes{};
  for (std::size_t stream = 0; stream < routes.size(); ++stream) {
    routes[stream] = streams.files[stream] ? Start::Route::own_stream : Start::Route::terminal;
  }
  // As two streams, what is written to them would not keep its order.
  if (is_same_file(streams.files[1], streams.files[2])) routes[2] = Start::Route::with_output;
  return routes;
}

// The master and the slave of a terminal that changes nothing: the guest's own edits lines and makes signals.
std::pair<Fd, Fd> open_raw_terminal(const TerminalSetup& setup) {
  const char* const failure = "cannot make a terminal";
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Fd master(checked(::posix_openpt(flags), failure));
  checked(::unlockpt(master.get()), failure);
  Fd slave(checked(::ioctl(master.get(), TIOCGPTPEER, flags | O_NONBLOCK), failure));
  termios mode{};
  checked(::tcgetattr(slave.get(), &mode), failure);
  ::cfmakeraw(&mode);
  checked(::tcsetattr(slave.get(), TCSANOW, &mode), failure);
  checked(::ioctl(slave.get(), TIOCSWINSZ, &setup.size), failure);
  return {std::move(master), std::move(slave)};
}

}  // namespace

Liaison::Liaison(Fd wire, Antechamber antechamber)
    : antechamber_(std::move(antechamber)),
      link_(std::make_shared<Link>(std::move(wire))),
      execs_(std::make_shared<GuestExecs>(link_)),
      mirrors_(*link_, antechamber_) {
  std::tie(reports_, reporter_) = Channel::make_pair();
  // A guest that reports stops without end must not hold the thread up.
  checked(::fcntl(reporter_.fd(), F_SETFL, O_NONBLOCK), "cannot make a descriptor non-blocking");
}

void Liaison::begin(const Setup& setup) {
  link_->send({FrameKind::setup, 0, wire_version, encoded(setup)});
  thread_ = start_without_signals([this] { work(); });
}

void Liaison::hang_up() {
  if (!thread_.joinable()) return;
  link_->post([this] { is_leaving_ = true; });
  thread_.join();
}

std::runtime_error Liaison::why_lost() {
  std::unique_lock lock(mutex_);
  const std::optional<std::string> breach = breach_;
  lock.unlock();
  return lost(breach);
}

bool Liaison::becomes_ready(std::chrono::milliseconds patience) {
  if (!becomes_readable(reports_.fd(), patience)) return false;
  if (!reports_.receive()) throw why_lost();
  return true;
}

CommandEvent Liaison::next_event() {
  const std::optional<Message> report = reports_.receive();
  if (!report) throw why_lost();
  return protocol::read_event(*report);
}

Fd Liaison::start(const Invocation& invocation, Streams streams) {
  Start start{invocation, routes_of(streams), streams.terminal};
  ::clock_gettime(CLOCK_REALTIME, &start.time);
  Frame frame{.kind = FrameKind::start, .payload = encoded(start)};
  if (frame.payload.size() > max_command_payload) throw std::runtime_error("the command is too long for a microVM");
  Fd master;
  if (streams.terminal) {
    std::tie(master, terminal_) = open_raw_terminal(*streams.terminal);
    reads_keys_ = (streams.terminal->mode.c_lflag & ICANON) == 0;
  }
  link_->post([this, start, frame = std::move(frame), given = std::make_shared<Streams>(std::move(streams))] {
    has_started_ = true;
    link_->send(frame);
    carry_streams(*given, start);
  });
  return master;
}

void Liaison::carry_streams(Streams& streams, const Start& start) {
  for (const std::uint32_t id : {stream_id::input, stream_id::output, stream_id::errors}) {
    if (start.routes[id] != Start::Route::own_stream) continue;
    link_->carry(id, std::move(streams.files[id]), id == stream_id::input ? Flow::source : Flow::sink);
  }
  if (start.terminal) link_->carry(stream_id::terminal, duplicate(terminal_.get()), Flow::terminal);
}

void Liaison::send(Frame frame) {
  link_->post([this, frame = std::move(frame)] { link_->send(frame); });
}

void Liaison::signal(int number) {
  send({FrameKind::signal, 0, static_cast<std::uint32_t>(number)});
  if (std::ranges::count(ending_signals, number) == 0) return;
  link_->post([this, number] {
    last_signal_ = number;
    if (has_ended_) hurry();
  });
}

// A command that was stuck on its output would have died of the signal, so a stuck reader must not keep the run.
void Liaison::hurry() {
  if (!output_deadline_) output_deadline_ = std::chrono::steady_clock::now() + output_patience;
}

void Liaison::resume(Ground ground) {
  resized();
  send({FrameKind::resume, 0, static_cast<std::uint32_t>(ground)});
}

void Liaison::wind_down() { send({FrameKind::wind_down}); }

void Liaison::resized() {
  winsize size{};
  if (::ioctl(terminal_.get(), TIOCGWINSZ, &size) == 0) send({.kind = FrameKind::resize, .payload = encoded(size)});
}

// The caller is about to connect to a port of the command's, which may have been opened a moment ago.
Fd Liaison::open_socket(int family) {
  std::unique_lock lock(mutex_);
  const std::uint32_t question = ++ports_asked_;
  send({FrameKind::ask_ports, question});
  if (!ports_came_.wait_for(lock, ports_patience, [&] { return is_gone_ || ports_answered_ >= question; }) ||
      is_gone_) {
    throw std::runtime_error("the microVM does not answer");
  }
  lock.unlock();
  return antechamber_.open_socket(family);
}

void Liaison::work() {
  std::optional<std::string> breach;
  try {
    const auto handler = [this](const Frame& frame) { handle(frame); };
    while (!is_leaving_ && link_->turn(handler, output_deadline_ ? look_again_ms : -1)) report_end();
  } catch (const std::exception& error) {
    breach = error.what();
  }
  execs_->withdraw_all();
  const std::lock_guard lock(mutex_);
  breach_ = std::move(breach);
  is_gone_ = true;
  ports_came_.notify_all();
  reporter_ = {};
}

void Liaison::handle(const Frame& frame) {
  if (frame.kind == FrameKind::ready && frame.number == wire_version && !std::exchange(is_ready_, true)) {
    reporter_.send(protocol::ready);
    return;
  }
  if (frame.kind == FrameKind::ports) return take_ports(frame);
  if (!has_started_) throw WireError("a message came before the command was started");
  switch (frame.kind) {
    case FrameKind::connection: return take_connection(frame.id);
    case FrameKind::exec: return execs_->take(frame);
    case FrameKind::withdrawn: return execs_->withdraw(frame.id);
    case FrameKind::key_mode: return reads_keys_.store(frame.number != 0);
    case FrameKind::exited:
    case FrameKind::killed:
    case FrameKind::stopped: return take_event(frame);
    default: throw WireError("a message is not one that a guest may send");
  }
}

void Liaison::take_connection(std::uint32_t id) {
  if (id % 2 != 0 || id <= std::exchange(last_connection_, id)) throw WireError("connections are out of order");
  Fd socket;
  if (!link_->is_full())
    socket = connect_to_loopback(antechamber_.open_socket(AF_INET), AF_INET, antechamber_.gate_port);
  link_->carry(id, std::move(socket), Flow::connection);
}

void Liaison::take_event(const Frame& frame) {
  if (has_ended_) throw WireError("the command was said to have ended already");
  const protocol::Kind end = frame.kind == FrameKind::exited ? protocol::exited : protocol::killed;
  Message report{frame.kind == FrameKind::stopped ? protocol::stopped : end, static_cast<std::int32_t>(frame.number)};
  if (protocol::read_event(report).kind == CommandEvent::Kind::stopped) {
    reporter_.send(report.kind, report.number);
    return;
  }
  has_ended_ = true;
  if (report.kind == protocol::killed && report.number == last_signal_) hurry();
  unreported_end_ = std::move(report);
}

void Liaison::take_ports(const Frame& frame) {
  const std::vector<std::uint16_t> ports = read_ports(frame.payload);
  const std::lock_guard lock(mutex_);
  if (frame.id <= ports_answered_ || frame.id > ports_asked_) throw WireError("an answer came to no question");
  mirrors_.reflect(ports);
  ports_answered_ = frame.id;
  ports_came_.notify_all();
}

// The run is over once its end is reported, so all that the command wrote must have been delivered by then.
void Liaison::report_end() {
  const bool has_output =
      link_->carries(stream_id::output) || link_->carries(stream_id::errors) || link_->carries(stream_id::terminal);
  const bool is_late = output_deadline_ && std::chrono::steady_clock::now() > *output_deadline_;
  if (!unreported_end_ || (has_output && !is_late)) return;
  reporter_.send(unreported_end_->kind, unreported_end_->number);
  unreported_end_.reset();
}

}  // namespace postern::sandbox::microvm
