#include "sandbox/terminal/relay.h"

#include <fcntl.h>
#include <sys/ttydefaults.h>

#include <algorithm>

#include "sandbox/os/io.h"

namespace postern::sandbox {
namespace {

// What a new pty has, as far as programs care.
termios plain_mode() {
  termios mode{.c_iflag = ICRNL | IXON | IUTF8,
               .c_oflag = OPOST | ONLCR,
               .c_cflag = CS8 | CREAD,
               .c_lflag = TTYDEF_LFLAG | ECHOK};
  ::cfsetspeed(&mode, B38400);
  for (const auto& [index, key] : std::initializer_list<std::pair<int, cc_t>>{{VINTR, CINTR},
                                                                              {VQUIT, CQUIT},
                                                                              {VERASE, CERASE},
                                                                              {VKILL, CKILL},
                                                                              {VEOF, CEOF},
                                                                              {VSUSP, CSUSP},
                                                                              {VSTART, CSTART},
                                                                              {VSTOP, CSTOP},
                                                                              {VWERASE, CWERASE},
                                                                              {VLNEXT, CLNEXT},
                                                                              {VMIN, CMIN}}) {
    mode.c_cc[index] = key;
  }
  return mode;
}

bool edits_lines(const termios& mode) { return (mode.c_lflag & ICANON) != 0 && (mode.c_lflag & ECHO) != 0; }

std::string without_returns_before_newlines(std::string_view bytes) {
  std::string result;
  for (const char c : bytes) {
    if (c == '\n' && result.ends_with('\r')) result.pop_back();
    result += c;
  }
  return result;
}

Fd controlling_terminal() { return Fd(::open("/dev/tty", O_RDWR | O_CLOEXEC)); }

}  // namespace

Relay::Relay(TtyChoice choice, const StreamKinds& kinds, const StreamPlan& plan)
    : shared_(plan.shares_terminal), wants_keys_(!shared_) {
  const auto on_terminal = [&](int fd) { return kinds.at(fd) == StreamKind::terminal; };
  const bool forced = choice == TtyChoice::yes;
  // A pager in a pipeline reads its keys from /dev/tty.
  keyboard_ = forced || on_terminal(STDIN_FILENO) ? duplicate(STDIN_FILENO) : controlling_terminal();
  keyboard_is_terminal_ = forced ? on_terminal(STDIN_FILENO) : static_cast<bool>(keyboard_);
  watches_for_lines_ = on_terminal(STDIN_FILENO);

  if (forced || on_terminal(STDOUT_FILENO)) {
    screen_ = duplicate(STDOUT_FILENO);
  } else if (on_terminal(STDERR_FILENO)) {
    screen_ = duplicate(STDERR_FILENO);
  } else if (screen_ = controlling_terminal(); !screen_) {
    screen_ = duplicate(STDIN_FILENO);
  }

  if (keyboard_is_terminal_ || ::isatty(screen_.get()) == 1) {
    user_.emplace(duplicate(keyboard_is_terminal_ ? keyboard_.get() : screen_.get()));
  }
}

TerminalSetup Relay::begin() {
  // From the background or a pipeline, the mode that we see may be a line editor's or a pager's.
  const bool mode_is_ours = user_ && ((user_->is_ours() && !shared_) || edits_lines(user_->mode()));
  first_mode_ = mode_is_ours ? user_->mode() : plain_mode();
  take_keys_if_wanted();
  return {.mode = first_mode_, .size = user_ ? user_->size() : winsize{.ws_row = 24, .ws_col = 80}, .ground = ground()};
}

void Relay::connect(Fd master) {
  master_ = std::move(master);
  make_nonblocking(master_);
  // The first end-of-file key finishes a partial line, and the second is the end.
  const std::string end_of_input(keyboard_is_terminal_ ? 0 : 2, static_cast<char>(first_mode_.c_cc[VEOF]));
  if (keyboard_) keys_ = Feed(std::move(keyboard_), duplicate(master_.get()), end_of_input);
}

Ground Relay::ground() const {
  return keys_come_from_user() && !user_->is_raw() ? Ground::background : Ground::foreground;
}

pollfd Relay::key_interest() const {
  const bool listens = ground() == Ground::foreground || (watches_for_lines_ && user_->is_ours());
  return listens || !keys_.wants_input() ? keys_.interest() : pollfd{.fd = -1};
}

void Relay::pass_keys() {
  if (ground() == Ground::background && keys_.wants_input()) {
    // A command that only polls its input is never stopped for reading, so a finished line must speak for it. In any
    // other mode the keys are a pager's or a password prompt's.
    if (!user_->is_ours()) return;
    watches_for_lines_ = edits_lines(user_->mode());
    if (!watches_for_lines_) return;
    want_keys();
    take_keys_if_wanted();
    return;
  }
  if (std::string keys = keys_.advance(); !keys.empty()) last_keys_ = std::move(keys);
  if (keyboard_is_terminal_ && keys_.source_ended()) hang_up();
}

bool Relay::pass_output() {
  std::array<char, 16384> buffer{};
  const ssize_t size = ::read(master_.get(), buffer.data(), buffer.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  const std::string_view bytes(buffer.data(), std::max<ssize_t>(size, 0));
  output_.feed(bytes);
  // The command's terminal has translated its newlines already.
  const bool twice = translates_newlines(screen_.get());
  if (bytes.empty() || !write_all(screen_.get(), twice ? without_returns_before_newlines(bytes) : bytes)) hang_up();
  return !is_hung_up();
}

void Relay::drain_output() {
  // More than a pty holds. Without a bound, a job in the background that never stops writing would keep us here.
  constexpr int most_pieces = 256;
  int pieces = 0;
  while (!is_hung_up() && pieces < most_pieces && pass_output()) ++pieces;
}

void Relay::resize() {
  if (!user_) return;
  const winsize size = user_->size();
  ::ioctl(master_.get(), TIOCSWINSZ, &size);
}

void Relay::show(Notices& notices, std::optional<bool> reads_keys) const {
  notices.deliver(output_, [&] {
    if (reads_keys) return *reads_keys;
    termios mode{};
    return ::tcgetattr(master_.get(), &mode) == 0 && (mode.c_lflag & ICANON) == 0;
  });
}

void Relay::hang_up() {
  keys_ = {};
  master_ = {};
  wants_keys_ = false;
  give_keys_back();
}

void Relay::take_keys_if_wanted() {
  if (!keys_come_from_user()) return;
  if (wants_keys_ && user_->is_ours()) {
    user_->make_raw(shared_ ? UserTerminal::Raw::input : UserTerminal::Raw::input_and_output);
  } else {
    give_keys_back();
  }
}

void Relay::give_keys_back() {
  if (user_) user_->restore();
  last_keys_.clear();
}

bool Relay::was_typed(int control) const {
  const char key = static_cast<char>(first_mode_.c_cc[control]);
  return keys_come_from_user() && user_->controls_us() && last_keys_.find(key) != std::string::npos;
}

}  // namespace postern::sandbox
