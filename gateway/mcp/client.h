#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "gateway/mcp/wire.h"
#include "sandbox/os/fd.h"
#include "sandbox/os/signals.h"

namespace postern::gateway::mcp {

// The program that started Postern: its two streams, and the signals that it may send. Make it before any thread.
class Client {
 public:
  // Takes standard input and output for itself, so that nothing else can read or spoil a message.
  Client();

  // From any thread. It waits for the client to read, but not for long once a signal has come.
  void send(std::string_view line);

  // Waits until the client has done something, one of `others` is readable, or `milliseconds` have passed (-1 for no
  // limit). Returns false if it was one of `others`, and then reads nothing.
  bool wait(const std::vector<int>& others, int milliseconds);
  std::optional<Incoming> next() { return lines_.next(); }

  // It has closed its end of the input, and may still wait for answers.
  bool has_said_all() const { return !input_; }
  // Set once it has gone or has sent a signal.
  std::optional<int> exit_status() const { return exit_status_; }

 private:
  bool await_room();
  void read();

  sandbox::SignalQueue signals_;
  sandbox::Fd input_;
  sandbox::Fd output_;
  std::mutex writing_;
  bool is_deaf_ = false;  // Guarded by `writing_`.
  std::atomic<bool> has_signalled_ = false;
  LineReader lines_;
  std::optional<int> exit_status_;
};

}  // namespace postern::gateway::mcp
