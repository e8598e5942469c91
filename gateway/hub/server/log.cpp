#include "gateway/hub/server/log.h"

#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/ir/time.h"

namespace postern::gateway::hub {

void log_problem(const std::string& message) {
  static std::mutex mutex;
  static std::map<std::string, policy::Time> recent;
  const policy::Time now = policy::now();
  const std::lock_guard lock(mutex);
  std::erase_if(recent, [&](const auto& entry) { return now - entry.second >= std::chrono::seconds(10); });
  if (!recent.emplace(message, now).second) return;
  std::fputs(fmt::format("postern hub: {} {}\n", policy::time_text(now), grammar::printable(message)).c_str(), stderr);
}

}  // namespace postern::gateway::hub
