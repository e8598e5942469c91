#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "gateway/mcp/command.h"
#include "gateway/mcp/threads.h"

namespace postern::gateway::mcp {

// The commands in the background. Those of an environment that has ended stay, so that each can say what became of it.
// Every method may be called from any thread.
class Jobs {
 public:
  static constexpr std::size_t max_running = 32;
  static constexpr std::size_t max_kept = 64;

  using Table = std::map<std::uint64_t, std::shared_ptr<Command>>;

  // These two throw grammar::BadValue.
  void require_room();
  std::shared_ptr<Command> find(std::uint64_t number);
  // Calls `start` if there is room, and gives the job's number.
  std::uint64_t add(const std::function<std::shared_ptr<Command>()>& start);
  Table all();

  // Once the environment is lost: waits until each outcome is with the recorder.
  void settle();

 private:
  void check_room() const;

  std::mutex mutex_;
  Table table_;
  std::uint64_t added_ = 0;
  Threads attendants_;
};

}  // namespace postern::gateway::mcp
