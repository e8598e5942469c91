// The one way from a tool call to its effect: decide, hold if the verdict is ask, record, and only then act.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gateway/mcp/environment.h"
#include "gateway/mcp/result.h"
#include "gateway/mcp/wire.h"
#include "policy/query/query.h"
#include "sandbox/os/remote_files.h"

namespace postern::gateway::mcp {

// Gives the call a decision in the log, whatever becomes of it, and an outcome if it was admitted. It blocks.
Result perform(Environment& environment, const ToolRequest& request, std::stop_token cancellation);

// The call is on record as refused.
class Refused : public std::runtime_error {
 public:
  explicit Refused(Refusal why) : std::runtime_error(why.cause), refusal(std::move(why)) {}

  Refusal refusal;
  std::string excerpt;  // Of the text that it is about, if any.
};

// A tool may throw Refused, EnvironmentLost, RequestFailed, and grammar::BadValue for an unusable argument.
class Call {
 public:
  Call(Environment& environment, std::string tool, std::stop_token cancellation);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  Environment& environment() const { return environment_; }
  const std::stop_token& cancellation() const { return cancellation_; }
  const policy::Fields& fields() const { return fields_; }
  // `text` with a placeholder for each credential's value.
  std::string masked(const std::string& text) const;

  // The files inside. Each question is asked once, so all that is judged and done rests on the same answers.
  policy::Surroundings surroundings() const;
  void forget_files() { answers_.clear(); }
  // Where a path of the call leads: absolute, normal and free of links.
  std::string resolve(const std::string& path) const;

  // For the records. The folder is the workspace until it is changed.
  HookCall& details() { return details_; }
  // The ruling, as one on this call.
  Ruling labelled(Ruling ruling) const;

  // `ruling` is what `particulars.judge` gives under `particulars.rulebook`. The tool's own name is judged too.
  Admitted admit(const Ruling& ruling, Particulars particulars);
  // For a call that is no more than the use of its tool.
  void admit_tool();
  // Whatever the ruling says.
  [[noreturn]] void refuse(const Ruling& ruling, Refusal refusal);

  // It is recorded when the call ends.
  void count_bytes(std::size_t sent, std::size_t received);
  // For work that records its own outcome.
  void hand_over_outcome() { outcome_.reset(); }

 private:
  friend Result perform(Environment& environment, const ToolRequest& request, std::stop_token cancellation);

  sandbox::FileAnswer ask_about_file(std::string_view question, const std::string& path);
  Ruling rule_on_tool(const Rulebook& rulebook) const;
  Admitted await_admission(std::vector<Ruling> rulings, Particulars particulars);
  Result fail(const std::string& problem, bool may_have_acted);

  Environment& environment_;
  std::stop_token cancellation_;
  policy::Fields fields_;
  HookCall details_;
  sandbox::RemoteFiles files_;
  std::map<std::pair<std::string, std::string>, sandbox::FileAnswer> answers_;
  std::size_t answer_bytes_ = 0;
  bool is_admitted_ = false;
  std::optional<OutcomeRecord> outcome_;
};

}  // namespace postern::gateway::mcp
