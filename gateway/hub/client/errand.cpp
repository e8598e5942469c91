#include "gateway/hub/client/errand.h"

#include <utility>

#include "sandbox/os/thread.h"

namespace postern::gateway::hub {

Errand::Errand(const Enrolment& enrolment, Round round)
    : client_(enrolment), round_(std::move(round)), thread_(sandbox::start_without_signals([this] { work(); })) {}

Errand::~Errand() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  client_.cancel();
  thread_.join();
}

void Errand::wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  changed_.notify_one();
}

void Errand::work() {
  const auto next_pause = [this]() -> std::chrono::milliseconds {
    try {
      return round_(client_);
    } catch (const std::exception&) {
      return pause_after_failure;
    }
  };
  while (true) {
    const std::chrono::milliseconds pause = next_pause();
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, pause, [this] { return stopping_ || woken_; });
    if (stopping_) return;
    woken_ = false;
  }
}

}  // namespace postern::gateway::hub
