#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "gateway/mcp/environment.h"
#include "gateway/mcp/result.h"
#include "sandbox/steward/excerpt.h"

namespace postern::gateway::mcp {

struct CommandOrder {
  std::string text;
  std::string folder;
  std::vector<std::string> variables;  // Each is NAME=VALUE.
  std::optional<std::chrono::seconds> time_limit;
  std::uint64_t kept_bytes = 0;
};

// Admitted shell text, from its one start to its end. Every method may be called from any thread. Once it has ended, it
// no longer needs its environment.
class Command {
 public:
  // Starts it.
  Command(Environment& environment, CommandOrder order, const Admitted& admitted,
          std::vector<policy::ExecAction> asked_commands);

  // Call it once. It returns when the command has ended or is lost, and records the outcome.
  void attend();

  void stop();
  // Returns whether it has ended.
  bool wait(std::chrono::seconds limit, const std::stop_token& cancellation = {});
  const std::string& text() const { return order_.text; }
  // As the fact `outcome`.
  std::string state();
  // With the output since the last report.
  Result report();

 private:
  using Output = std::array<sandbox::steward::Excerpt, 2>;

  struct Report {
    std::string state;
    std::optional<int> status;
    std::string problem;
    Output output;
    std::string refused_hosts;
  };

  Report await_end();
  Report report_so_far();
  Output output_in(const StewardLink::Message& reply, std::size_t first);
  Result result_of(const Report& report) const;

  Environment& environment_;
  CommandOrder order_;
  std::uint64_t decision_;
  std::uint64_t admitted_text_;
  std::uint64_t listener_;
  StewardLink::Request request_;

  std::mutex mutex_;
  std::condition_variable_any ended_;
  std::optional<Report> end_;
  std::uint64_t output_bytes_ = 0;
};

}  // namespace postern::gateway::mcp
