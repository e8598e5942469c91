#pragma once

#include <optional>
#include <string>

#include "sandbox/os/signals.h"
#include "sandbox/terminal/feed.h"
#include "sandbox/terminal/notices.h"
#include "sandbox/terminal/streams.h"
#include "sandbox/terminal/user_terminal.h"

namespace postern::sandbox {

// Joins the command's own terminal to the user's: keys one way, output the other. While the relay holds the keys, the
// user's terminal is raw and the command is in the foreground of its own.
class Relay {
 public:
  Relay(TtyChoice choice, const StreamKinds& kinds, const StreamPlan& plan);

  // The terminal for the command to start on. Takes the keys, unless they belong to someone else for now.
  TerminalSetup begin();
  void connect(Fd master);

  pollfd key_interest() const;
  pollfd output_interest() const { return {.fd = master_.get(), .events = POLLIN}; }
  void pass_keys();
  // Passes on what the command has written so far, up to a bound. Returns whether there was anything.
  bool pass_output();
  void drain_output();
  void resize();
  void show(Notices& notices, std::optional<bool> reads_keys) const;

  Ground ground() const;
  bool has_user() const { return user_.has_value(); }
  // Whether the user's side has gone away. The command's terminal has then been hung up too.
  bool is_hung_up() const { return !master_; }
  void hang_up();

  // From now on, takes the keys whenever it can.
  void want_keys() { wants_keys_ = true; }
  void take_keys_if_wanted();
  void give_keys_back();
  // Whether the last keys included this one (VINTR, VSUSP), which a cooked terminal would have sent to Postern's group.
  bool was_typed(int control) const;

 private:
  bool keys_come_from_user() const { return user_ && keyboard_is_terminal_; }

  Fd keyboard_;
  Fd screen_;
  std::optional<UserTerminal> user_;
  bool keyboard_is_terminal_ = false;
  bool shared_ = false;
  bool wants_keys_ = false;
  bool watches_for_lines_ = false;
  termios first_mode_{};
  Fd master_;
  Feed keys_;
  OutputState output_;
  std::string last_keys_;
};

}  // namespace postern::sandbox
