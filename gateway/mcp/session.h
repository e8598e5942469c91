#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>

#include "gateway/mcp/client.h"
#include "gateway/mcp/environment.h"
#include "gateway/mcp/threads.h"

namespace postern::gateway::mcp {

// Answers a client for as long as one environment lasts. Calls go on side by side.
class Session {
 public:
  static constexpr std::size_t max_calls = 64;

  Session(Client& client, Environment& environment, std::string version);
  // Gives the environment up, and waits until each open call has been answered and recorded.
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  void take(Incoming message);
  // Returns true when the client has finished, and false if the environment has ended first. `events` is the
  // confinement's.
  bool serve(int events);

 private:
  struct OpenCall {
    std::stop_source stop;
    bool is_cancelled = false;  // Then it gets no answer.
  };

  void begin_call(Incoming message);
  void answer(const Incoming& message, const std::stop_token& stop);
  void cancel(const std::string& id);
  bool is_idle();

  Client& client_;
  Environment& environment_;
  std::string version_;
  std::mutex mutex_;
  std::map<std::string, OpenCall> calls_;
  Threads threads_;
};

}  // namespace postern::gateway::mcp
