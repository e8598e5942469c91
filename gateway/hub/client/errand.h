#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "gateway/hub/client/client.h"

namespace postern::gateway::hub {

// Work that a gate does with its hub again and again. Each errand has its own thread and connection, so none delays
// another, and ending one never waits for the hub.
class Errand {
 public:
  // Returns how long to wait before the next round. If it throws, that is `pause_after_failure`.
  using Round = std::function<std::chrono::milliseconds(Client&)>;

  static constexpr std::chrono::seconds pause_after_failure{2};

  // The first round begins at once.
  Errand(const Enrolment& enrolment, Round round);
  ~Errand();
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;

  // Cuts the wait short. If a round is in progress, another follows it.
  void wake();

 private:
  void work();

  Client client_;
  Round round_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace postern::gateway::hub
