#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "gateway/gate/tally.h"

namespace postern::gateway::mcp {

// The proxy cannot tell who sent a request, so each command hears of all that are refused while it runs.
// Every method may be called from any thread.
class RefusedHosts {
 public:
  void add(const std::string& endpoint, const std::string& cause) {
    const std::lock_guard lock(mutex_);
    for (const auto& [listener, tally] : tallies_) tally->add(endpoint, cause);
  }

  std::uint64_t listen() {
    const std::lock_guard lock(mutex_);
    tallies_[++listeners_] = new_tally();
    return listeners_;
  }

  // The summary since it was last taken.
  std::string take(std::uint64_t listener) {
    const std::lock_guard lock(mutex_);
    const auto found = tallies_.find(listener);
    return found != tallies_.end() ? std::exchange(found->second, new_tally())->summary() : "";
  }

  std::string take_last(std::uint64_t listener) {
    const std::lock_guard lock(mutex_);
    const auto last = tallies_.extract(listener);
    return last ? last.mapped()->summary() : "";
  }

 private:
  static std::unique_ptr<RefusalTally> new_tally() { return std::make_unique<RefusalTally>("network request"); }

  std::mutex mutex_;
  std::map<std::uint64_t, std::unique_ptr<RefusalTally>> tallies_;
  std::uint64_t listeners_ = 0;
};

}  // namespace postern::gateway::mcp
