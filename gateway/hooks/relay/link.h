// The conversation between a hook inside a sandbox and its run's gate, on the proxy's port:
//
//   hook: the mark     gate: version     hook: AGENT, $PATH, INPUT
//   gate: a question about a file        hook: its answer              (any number of times: see RemoteFiles)
//   gate: a verdict or `failure`, and the reason
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace postern::gateway {

namespace relay {
inline constexpr std::string_view version = "postern hook 1";
inline constexpr std::string_view failure = "failure";
}  // namespace relay

// Carries lists of texts over a socket. The other end may be anybody, so it is given only so much time and memory.
// Every failure throws std::runtime_error.
class HookLink {
 public:
  using Message = std::vector<std::string>;
  using Clock = std::chrono::steady_clock;

  HookLink(int socket, Clock::time_point deadline);

  void send(const Message& message);
  Message receive();
  // Counts against the memory that the conversation may take.
  void charge(std::size_t bytes);

 private:
  void check_progress(long result, short events) const;
  std::string read(std::size_t size);

  int socket_;
  Clock::time_point deadline_;
  std::size_t charged_ = 0;
};

}  // namespace postern::gateway
