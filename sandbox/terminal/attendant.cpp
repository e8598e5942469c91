#include "sandbox/terminal/attendant.h"

#include <algorithm>
#include <csignal>

#include <climits>

#include "sandbox/os/io.h"

namespace postern::sandbox {

Attendant::Attendant(TtyChoice choice, Limits limits)
    : limits_(limits),
      signals_{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH} {
  block_signals({SIGPIPE});  // A reader that goes away must not end the run before its last record.
  const StreamKinds kinds = inspect_standard_streams();
  plan_ = plan_streams(choice, kinds);
  if (plan_.needs_terminal()) relay_.emplace(choice, kinds, plan_);
  if (limits_.output_bytes) meter_.emplace(*limits_.output_bytes);
}

int Attendant::attend(Confinement& confinement, const Invocation& invocation) {
  std::optional<CommandEvent> end;
  try {
    if (relay_) notices_.begin_relaying();
    Fd master = confinement.start(invocation, open_streams());
    if (relay_) relay_->connect(std::move(master));
    if (limits_.time) deadline_ = Clock::now() + *limits_.time;
    while (!end) end = step(confinement);
  } catch (...) {
    relay_.reset();
    notices_.end_relaying();
    throw;
  }

  if (relay_ && relay_->was_typed(VINTR)) interrupt_ = Reach::group;
  const bool killed_by_interrupt = end->kind == CommandEvent::Kind::killed && end->number == SIGINT;
  if (early_status_ ? *early_status_ != 128 + SIGINT : !killed_by_interrupt) interrupt_.reset();
  if (relay_) relay_->drain_output();
  relay_.reset();
  notices_.end_relaying();
  file_input_.reset();
  return early_status_.value_or(end->status());
}

int Attendant::milliseconds_left() const {
  if (!deadline_) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline_ - Clock::now());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
}

void Attendant::end_early(Confinement& confinement, int status) {
  if (early_status_) return;
  early_status_ = status;
  deadline_ = Clock::now() + Limits::grace;
  confinement.wind_down();
}

Streams Attendant::open_streams() {
  Streams streams;
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (plan_.routes[stream] == StreamRoute::direct) streams.files[stream] = duplicate(stream);
    if (plan_.routes[stream] == StreamRoute::feed) streams.files[stream] = duplicate(file_input_.emplace().pipe());
  }
  if (meter_) meter_->connect(streams);
  if (relay_) streams.terminal = relay_->begin();
  return streams;
}

// Waits for one thing to happen, and deals with it. Returns the command's end once it has come.
std::optional<CommandEvent> Attendant::step(Confinement& confinement) {
  if (milliseconds_left() == 0) {
    if (early_status_) {
      confinement.signal(SIGKILL);
      return CommandEvent{CommandEvent::Kind::killed, SIGKILL};
    }
    end_early(confinement, run_status::timed_out);
  }
  if (relay_) relay_->show(notices_, confinement.reads_keys());
  constexpr pollfd nothing{.fd = -1};
  std::array<pollfd, 8> watched{{{.fd = signals_.fd(), .events = POLLIN},
                                 {.fd = confinement.events(), .events = POLLIN},
                                 relay_ ? relay_->output_interest() : nothing,
                                 relay_ ? relay_->key_interest() : nothing,
                                 file_input_ ? file_input_->feed().interest() : nothing,
                                 meter_ ? meter_->interest(0) : nothing,
                                 meter_ ? meter_->interest(1) : nothing,
                                 {.fd = notices_.fd(), .events = POLLIN}}};
  checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), milliseconds_left())), "cannot wait");
  const auto& [signals, events, output, keys, file, metered_output, metered_errors, notices] = watched;

  // These two can change who holds the keys, so what poll said of the others is out of date after them.
  if (signals.revents != 0) {
    pass_signal(confinement, signals_.next());
    return std::nullopt;
  }
  if (events.revents != 0) {
    const CommandEvent event = confinement.next_event();
    if (event.kind != CommandEvent::Kind::stopped) return event;
    follow_stop(confinement, event.number);
    return std::nullopt;
  }

  if (file.revents != 0) file_input_->feed().advance();
  if (metered_output.revents != 0) meter_->advance(0);
  if (metered_errors.revents != 0) meter_->advance(1);
  if (output.revents != 0 || keys.revents != 0) serve_relay(confinement, keys.revents != 0, output.revents != 0);
  return std::nullopt;
}

void Attendant::serve_relay(Confinement& confinement, bool has_keys, bool has_output) {
  const Ground before = relay_->ground();
  if (has_keys) relay_->pass_keys();
  if (has_output) relay_->pass_output();
  if (relay_->is_hung_up()) confinement.signal(SIGHUP);
  if (relay_->ground() != before) confinement.resume(relay_->ground());
}

void Attendant::pass_signal(Confinement& confinement, Signal signal) {
  if (signal.number == SIGCONT) return resume(confinement);
  if (signal.number == SIGWINCH && relay_) {
    relay_->resize();
    confinement.resized();
    if (relay_->ground() == Ground::foreground) return;  // Its terminal tells it.
  }
  if (signal.number == SIGTSTP) stop_requested_ = true;
  if (signal.number == SIGINT && signal.from_terminal) interrupt_ = Reach::process;
  const bool cancels = signal.number == SIGINT || signal.number == SIGTERM || signal.number == SIGHUP;
  if (limits_.signals_cancel && cancels) return end_early(confinement, 128 + signal.number);
  confinement.signal(signal.number);
}

void Attendant::follow_stop(Confinement& confinement, int signal) {
  const bool has_user = relay_ && relay_->has_user() && !relay_->is_hung_up();
  // With no one to type `fg`, Postern stays awake: whatever stopped the command inside may also resume it.
  if (!std::exchange(stop_requested_, false) && !has_user) return;

  const bool wants_keys =
      has_user && relay_->ground() == Ground::background && (signal == SIGTTIN || signal == SIGTTOU);
  if (wants_keys) {
    relay_->want_keys();
    relay_->take_keys_if_wanted();
    if (relay_->ground() == Ground::foreground) return confinement.resume(Ground::foreground);
  }

  const Reach reach = has_user && relay_->was_typed(VSUSP) ? Reach::group : Reach::process;
  if (relay_) {
    relay_->drain_output();
    relay_->give_keys_back();
  }
  yield_to_signal(wants_keys ? signal : SIGTSTP, reach);
  if (is_pending(SIGCONT)) return;

  // The kernel does not stop a process that no shell could resume. Nor will the keys ever come, then.
  if (wants_keys) {
    relay_->hang_up();
    confinement.signal(SIGHUP);
  }
  resume(confinement);
}

void Attendant::resume(Confinement& confinement) {
  if (relay_) {
    relay_->take_keys_if_wanted();
    relay_->resize();
  }
  confinement.resume(relay_ ? relay_->ground() : Ground::foreground);
}

}  // namespace postern::sandbox
