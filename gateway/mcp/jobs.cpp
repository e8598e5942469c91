#include "gateway/mcp/jobs.h"

#include <algorithm>
#include <future>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"

namespace postern::gateway::mcp {
namespace {

bool is_running(const Jobs::Table::value_type& job) { return !job.second->wait({}); }

}  // namespace

void Jobs::check_room() const {
  if (static_cast<std::size_t>(std::ranges::count_if(table_, is_running)) < max_running) return;
  throw grammar::BadValue(fmt::format("{} jobs are running, which is the limit", max_running),
                          "end one with `job_kill`");
}

void Jobs::require_room() {
  const std::lock_guard lock(mutex_);
  check_room();
}

std::shared_ptr<Command> Jobs::find(std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  const auto found = table_.find(number);
  if (found == table_.end()) throw grammar::BadValue(fmt::format("there is no job {}", number), "see `job_list`");
  return found->second;
}

std::uint64_t Jobs::add(const std::function<std::shared_ptr<Command>()>& start) {
  const std::lock_guard lock(mutex_);
  check_room();
  // The thread comes first, so that nothing can start that nobody attends.
  std::promise<std::shared_ptr<Command>> started;
  attendants_.start([command = started.get_future().share()] {
    if (command.get()) command.get()->attend();
  });
  std::shared_ptr<Command> command;
  try {
    command = start();
  } catch (...) {
    started.set_value(nullptr);
    throw;
  }
  started.set_value(command);
  if (table_.size() == max_kept) table_.erase(std::ranges::find_if_not(table_, is_running));
  table_.emplace(++added_, std::move(command));
  return added_;
}

Jobs::Table Jobs::all() {
  const std::lock_guard lock(mutex_);
  return table_;
}

void Jobs::settle() {
  const std::lock_guard lock(mutex_);
  attendants_.join();
}

}  // namespace postern::gateway::mcp
