#include "sandbox/microvm/machine.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/os/io.h"
#include "sandbox/os/signals.h"

namespace postern::sandbox::microvm {
namespace {

// An emulated boot takes seconds. This is for a machine that is very busy.
constexpr std::chrono::minutes boot_patience{5};

std::pair<Fd, Fd> make_wire() {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

}  // namespace

Machine::Machine(std::unique_ptr<Confinement> sandbox, std::vector<std::string> qemu, Setup setup)
    : Machine(std::move(sandbox), std::move(qemu), std::move(setup), make_wire()) {}

Machine::Machine(std::unique_ptr<Confinement> sandbox, std::vector<std::string> qemu, Setup setup,
                 std::pair<Fd, Fd> wire)
    : Liaison(std::move(wire.first), {std::bind_front(&Confinement::open_socket, sandbox.get()), gate_port}),
      sandbox_(std::move(sandbox)),
      qemu_(std::move(qemu)),
      setup_(std::move(setup)),
      far_end_(std::move(wire.second)) {}

Listeners Machine::await_ready() {
  Listeners around = sandbox_->await_ready();
  start_qemu(std::move(around.execs));
  begin(setup_);
  await_guest();
  return {.network = std::move(around.network), .remote_execs = execs()};
}

// Once the listener is closed, no other program can start beside QEMU.
void Machine::start_qemu(Fd execs) {
  PipeEnds ends = make_pipe(O_NONBLOCK);
  console_ = std::move(ends.reader);
  Fd output = std::move(ends.writer);
  Fd errors = duplicate(output.get());
  sandbox_->start({.words = qemu_, .directory = "/"},
                  {.files = {std::move(far_end_), std::move(output), std::move(errors)}});
  const ExecListener listener(std::move(execs));
  if (const std::optional<ExecCall> call = listener.next(sandbox_->events())) listener.proceed(*call);
}

// The signals are blocked, to be passed to the command later. Nobody should have to sit out a boot for that.
void Machine::await_guest() {
  constexpr std::chrono::milliseconds between_looks{100};
  const auto deadline = std::chrono::steady_clock::now() + boot_patience;
  while (!becomes_ready(between_looks)) {
    if (const auto* signal = std::ranges::find_if(ending_signals, is_pending); signal != ending_signals.end()) {
      interruption_ = *signal;
      return hang_up();
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(
          fmt::format("the microVM did not boot in {} minutes{}", boot_patience.count(), last_words()));
    }
  }
}

Fd Machine::start(const Invocation& invocation, Streams streams) {
  if (interruption_) streams.files = {};
  return Liaison::start(invocation, std::move(streams));
}

CommandEvent Machine::next_event() {
  return interruption_ ? CommandEvent{CommandEvent::Kind::killed, *interruption_} : Liaison::next_event();
}

std::string Machine::last_words() const {
  constexpr std::size_t most_lines = 8;
  std::array<char, 2048> bytes{};
  const ssize_t size = std::max<ssize_t>(::read(console_.get(), bytes.data(), bytes.size()), 0);
  std::vector<std::string_view> lines = grammar::split({bytes.data(), static_cast<std::size_t>(size)}, "\r\n");
  lines.resize(std::min(lines.size(), most_lines));
  std::string text;
  for (const std::string_view line : lines) text.append("\n  ").append(grammar::printable(line));
  return text;
}

std::runtime_error Machine::lost(const std::optional<std::string>& breach) {
  if (breach) return std::runtime_error("the microVM was stopped: " + *breach);
  return std::runtime_error("the microVM ended before the command did" + last_words());
}

}  // namespace postern::sandbox::microvm
