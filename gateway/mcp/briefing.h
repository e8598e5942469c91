#pragma once

#include <mutex>
#include <string>

#include "gateway/mcp/environment.h"
#include "gateway/mcp/result.h"

namespace postern::gateway::mcp {

// What the model has been told of its environment and its policy. Every method may be called from any thread.
class Briefing {
 public:
  // All of it, as it is now.
  std::string tell(const Environment& environment);
  // Adds to an answer what has changed since the model was last told.
  void add_news(const Environment& environment, Result& result);
  void note_new_environment();

 private:
  std::mutex mutex_;
  std::string told_;
  bool is_environment_new_ = false;
};

}  // namespace postern::gateway::mcp
