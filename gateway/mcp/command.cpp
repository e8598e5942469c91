#include "gateway/mcp/command.h"

#include <fmt/core.h>

#include "gateway/mcp/refused_hosts.h"
#include "gateway/shell_tool/shell_tool.h"
#include "gateway/shell_tool/text_ruling.h"
#include "sandbox/os/io.h"

namespace postern::gateway::mcp {
namespace {

namespace steward = sandbox::steward;
using steward::Excerpt;
using steward::Message;

constexpr const char* running = "running";
constexpr const char* killed = "killed";
constexpr std::size_t texts_of_excerpt = 3;
constexpr std::uint64_t max_status = 255;

std::string text_of(const Excerpt& excerpt) {
  if (excerpt.left_out == 0) return excerpt.head + excerpt.tail;
  return fmt::format("{}\n[... {} bytes left out ...]\n{}", excerpt.head, excerpt.left_out, excerpt.tail);
}

void add_part(std::string& text, std::string_view part) {
  if (!part.empty() && !text.empty() && !text.ends_with('\n')) text += '\n';
  text += part;
}

}  // namespace

Command::Command(Environment& environment, CommandOrder order, const Admitted& admitted,
                 std::vector<policy::ExecAction> asked_commands)
    : environment_(environment),
      order_(std::move(order)),
      decision_(admitted.decision),
      admitted_text_(
          environment.texts.add({bash_command(order_.text), admitted.grant,
                                 admitted.grant ? std::move(asked_commands) : std::vector<policy::ExecAction>()})),
      listener_(environment.refused_hosts.listen()),
      request_(environment.steward.send({steward::request::start, order_.folder,
                                         std::to_string(order_.time_limit.value_or(std::chrono::seconds(0)).count()),
                                         std::to_string(order_.kept_bytes),
                                         sandbox::nul_terminated(bash_command(order_.text)),
                                         sandbox::nul_terminated(order_.variables)})) {}

void Command::attend() {
  Report end = await_end();
  environment_.texts.remove(admitted_text_);
  end.refused_hosts = environment_.refused_hosts.take_last(listener_);

  OutcomeRecord record{.decision = decision_, .status = end.status, .error = end.problem};
  if (end.state == steward::ending::timed_out) record.error = "timed out";
  if (end.state == killed) record.error = "killed on request";
  if (end.state == outcome::unknown) record.error = "unknown: " + end.problem;
  const std::lock_guard lock(mutex_);
  record.bytes_received = output_bytes_;
  environment_.gate.record_outcome(std::move(record));
  end_ = std::move(end);
  ended_.notify_all();
}

// The steward keeps the time limit. If it does not, the whole environment is ended.
Command::Report Command::await_end() try {
  std::optional<StewardLink::Clock::duration> limit;
  if (order_.time_limit) limit = *order_.time_limit + steward::grace + StewardLink::patience;
  const Message reply = environment_.steward.await(request_, limit);
  const std::string& ending = reply.at(0);
  const std::uint64_t status = steward::number_in(reply.at(1));
  const bool is_stopped = ending == steward::ending::stopped;
  if (status > max_status ||
      (!is_stopped && ending != steward::ending::exited && ending != steward::ending::timed_out)) {
    environment_.steward.lose_as_garbled();
  }
  return {.state = is_stopped ? killed : ending, .status = static_cast<int>(status), .output = output_in(reply, 2)};
} catch (const RequestFailed& error) {
  return {.state = outcome::failed, .problem = error.what()};
} catch (const std::exception& error) {
  environment_.steward.lose(error.what());
  return {.state = outcome::unknown, .problem = error.what()};
}

Command::Output Command::output_in(const Message& reply, std::size_t first) {
  Output output;
  if (reply.size() != first + texts_of_excerpt * output.size()) environment_.steward.lose_as_garbled();
  for (Excerpt& excerpt : output) {
    excerpt = {reply[first], steward::number_in(reply[first + 1]), reply[first + 2]};
    if (excerpt.head.size() + excerpt.tail.size() > order_.kept_bytes) environment_.steward.lose_as_garbled();
    first += texts_of_excerpt;
  }
  const std::lock_guard lock(mutex_);
  output_bytes_ += output[0].stream_size() + output[1].stream_size();
  return output;
}

void Command::stop() {
  if (state() == running) environment_.steward.send({steward::request::stop, request_.id});
}

bool Command::wait(std::chrono::seconds limit, const std::stop_token& cancellation) {
  std::unique_lock lock(mutex_);
  return ended_.wait_for(lock, cancellation, limit, [this] { return end_.has_value(); });
}

std::string Command::state() {
  const std::lock_guard lock(mutex_);
  return end_ ? end_->state : running;
}

Result Command::report() {
  std::unique_lock lock(mutex_);
  if (!end_) {
    lock.unlock();
    return result_of(report_so_far());
  }
  const Result result = result_of(*end_);
  end_->output = {};
  end_->refused_hosts.clear();
  return result;
}

// A command that has just ended gives nothing here. Its last output comes with its end.
Command::Report Command::report_so_far() try {
  const Message reply = environment_.steward.ask({steward::request::collect, request_.id});
  return {.state = running,
          .output = reply.empty() ? Output() : output_in(reply, 0),
          .refused_hosts = environment_.refused_hosts.take(listener_)};
} catch (const EnvironmentLost& error) {
  return {.state = outcome::unknown, .problem = error.what()};
}

Result Command::result_of(const Report& report) const {
  if (report.state == outcome::unknown) return unknown_outcome(report.problem);
  if (report.state == outcome::failed)
    return failure(outcome::failed, "The command was not started: " + report.problem);

  const std::string output = text_of(report.output[0]);
  const std::string errors = text_of(report.output[1]);
  const bool has_timed_out = report.state == steward::ending::timed_out;
  Result result{.facts = {{"outcome", report.state},
                          {"stdout", output},
                          {"stderr", errors},
                          {"truncated", report.output[0].left_out > 0 || report.output[1].left_out > 0}}};
  std::string ending = "[still running]";
  if (report.status) {
    const int status = has_timed_out ? sandbox::run_status::timed_out : *report.status;
    result.facts.emplace_back("exit_code", static_cast<std::uint64_t>(status));
    result.is_error = status != 0 && report.state != killed;
    const std::string how = has_timed_out ? "timed out; " : report.state == killed ? "killed; " : "";
    ending = fmt::format("[{}exit status {}]", how, status);
  }

  std::string text = output;
  if (!errors.empty()) add_part(text, "[stderr]\n" + errors);
  if (!report.refused_hosts.empty()) {
    const std::string block = violations_block(report.refused_hosts).substr(1);
    add_part(text, block);
    result.facts.emplace_back("sandbox_violations", block);
  }
  add_part(text, ending);
  result.texts.push_back(std::move(text));
  return result;
}

}  // namespace postern::gateway::mcp
