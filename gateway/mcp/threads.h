#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <thread>
#include <utility>

#include "sandbox/os/thread.h"

namespace postern::gateway::mcp {

// A thread for each piece of work, since each may wait for long. Destroying it waits for them all. Its owner locks it.
class Threads {
 public:
  Threads() = default;
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() { join(); }

  // Throws std::system_error if there is no thread to be had.
  void start(std::function<void()> work) {
    entries_.remove_if([](Entry& entry) {
      if (!entry.is_done) return false;
      entry.thread.join();
      return true;
    });
    std::list<Entry> added(1);
    added.front().thread = sandbox::start_without_signals([&entry = added.front(), work = std::move(work)] {
      work();
      entry.is_done = true;
    });
    entries_.splice(entries_.end(), added);
  }

  void join() {
    for (Entry& entry : entries_) entry.thread.join();
    entries_.clear();
  }

 private:
  struct Entry {
    std::thread thread;
    std::atomic<bool> is_done = false;
  };

  std::list<Entry> entries_;
};

}  // namespace postern::gateway::mcp
