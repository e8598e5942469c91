#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/os/fd.h"
#include "sandbox/steward/excerpt.h"
#include "sandbox/steward/protocol.h"

namespace postern::sandbox::steward {

using Clock = std::chrono::steady_clock;

struct Order {
  std::string folder;
  std::optional<std::chrono::seconds> time_limit;
  std::size_t kept_bytes = 0;
  std::vector<std::string> words;      // The first is an absolute path.
  std::vector<std::string> variables;  // NAME=VALUE, on top of the steward's own.
};

// One command of the steward, in a session of its own, with no input. Nothing here waits.
class Process {
 public:
  explicit Process(Order order);

  // Output, then errors. One is empty once all its writers have gone.
  const std::array<Fd, 2>& pipes() const { return pipes_; }
  void read_pipe(std::size_t stream);
  // As the reply to `collect`.
  Message collect();

  void note_exit(pid_t child, int wait_status);
  void stop(const char* why);
  // When `advance` has something to do, even if nothing else happens.
  std::optional<Clock::time_point> alarm() const;
  // Gives the reply to `start` once the command has ended.
  std::optional<Message> advance();
  // What the command has left running may still write to these.
  std::array<Fd, 2> release_pipes() { return std::move(pipes_); }

 private:
  std::size_t read_once(std::size_t stream);

  pid_t pid_ = 0;
  std::array<Fd, 2> pipes_;
  std::array<ExcerptKeeper, 2> kept_;
  std::optional<Clock::time_point> deadline_;  // Of the time limit, and then of the grace.
  const char* stopped_as_ = nullptr;
  std::optional<int> status_;
};

}  // namespace postern::sandbox::steward
