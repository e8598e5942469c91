#include "gateway/mcp/call.h"

#include <future>
#include <memory>

#include <fmt/core.h>

#include "gateway/hooks/judging/settle.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/ir/fields.h"

namespace postern::gateway::mcp {
namespace {

constexpr std::size_t max_answer_bytes = std::size_t{128} << 20;
constexpr std::size_t max_cause_bytes = 4000;

Admission wait_for(const std::function<void(std::function<void(Admission)>)>& begin) {
  const auto promise = std::make_shared<std::promise<Admission>>();
  std::future<Admission> admission = promise->get_future();
  begin([promise](Admission given) { promise->set_value(std::move(given)); });
  return admission.get();
}

Result result_of(const Refused& refused) {
  const Refusal& refusal = refused.refusal;
  return failure(
      refusal.awaits_approval ? outcome::awaits_approval : outcome::refused,
      fmt::format("Postern refused this call, and did none of it: {}\n{}{}", refusal.cause.substr(0, max_cause_bytes),
                  refused.excerpt, refusal.next_step.substr(0, max_cause_bytes)));
}

}  // namespace

Call::Call(Environment& environment, std::string tool, std::stop_token cancellation)
    : environment_(environment),
      cancellation_(std::move(cancellation)),
      details_{.protocol = "mcp",
               .agent = environment.gate.agent(),
               .workspace = environment.roots.workspace,
               .folder = environment.roots.workspace,
               .tool = std::move(tool)},
      files_(std::bind_front(&Call::ask_about_file, this)) {
  fields_.add(std::string(policy::field::agent), details_.agent);
  details_.tool = masked(details_.tool);
}

std::string Call::masked(const std::string& text) const {
  return environment_.vault ? environment_.vault->masked(text) : text;
}

sandbox::FileAnswer Call::ask_about_file(std::string_view question, const std::string& path) {
  const std::pair key{std::string(question), path};
  if (const auto known = answers_.find(key); known != answers_.end()) return known->second;
  sandbox::FileAnswer answer = environment_.steward.ask({key.first, path});
  // A walk keeps each entry's whole path.
  answer_bytes_ += sizeof key + path.size();
  for (const std::string& text : answer) answer_bytes_ += sizeof(std::string) + path.size() + text.size();
  if (answer_bytes_ > max_answer_bytes) throw grammar::BadValue("it goes through too many files to be judged");
  return answers_[key] = std::move(answer);
}

policy::Surroundings Call::surroundings() const {
  return {files_, environment_.roots, environment_.search_path, policy::now()};
}

std::string Call::resolve(const std::string& path) const {
  const policy::Roots& roots = environment_.roots;
  if (path == "~" || path.starts_with("~/")) return follow_links(files_, roots.home + path.substr(1)).back();
  return follow_links(files_, path.starts_with('/') ? path : roots.workspace + "/" + path).back();
}

Ruling Call::labelled(Ruling ruling) const {
  HookCall hook = *ruling.hook;
  hook.protocol = details_.protocol;
  hook.tool = details_.tool;
  hook.deeds = details_.deeds;
  ruling.hook = std::make_shared<const HookCall>(std::move(hook));
  return ruling;
}

Ruling Call::rule_on_tool(const Rulebook& rulebook) const {
  const Ruling plain = environment_.gate.judge(rulebook, {.subject = policy::ToolAction{details_.tool}});
  return record_with_cause(plain.policy, ruling_on({plain.action, plain.decision}), details_);
}

Admitted Call::admit(const Ruling& ruling, Particulars particulars) {
  const auto with_tool = [this](std::vector<Ruling> rulings, const Rulebook& rulebook) {
    if (Ruling tool = rule_on_tool(rulebook); !lets_through(tool)) rulings.push_back(std::move(tool));
    return rulings;
  };
  particulars.judge = [with_tool, judge = particulars.judge](const Rulebook& rulebook) {
    return with_tool(judge(rulebook), rulebook);
  };
  std::vector<Ruling> rulings = with_tool({ruling}, *particulars.rulebook);
  return await_admission(std::move(rulings), std::move(particulars));
}

void Call::admit_tool() {
  Particulars particulars{.rulebook = environment_.gate.rulebook()};
  for (const auto& [kind, text] : details_.deeds) particulars.identity += text;
  particulars.judge = [this](const Rulebook& rulebook) { return std::vector{rule_on_tool(rulebook)}; };
  std::vector<Ruling> rulings = particulars.judge(*particulars.rulebook);
  await_admission(std::move(rulings), std::move(particulars));
}

Admitted Call::await_admission(std::vector<Ruling> rulings, Particulars particulars) {
  particulars.identity = fmt::format("{} {}", details_.tool, particulars.identity);
  particulars.withdrawn = cancellation_;
  Admission admission = wait_for(
      [&](auto done) { environment_.gate.admit(std::move(rulings), std::move(particulars), std::move(done)); });
  if (const auto* refusal = std::get_if<Refusal>(&admission)) {
    if (!refusal->awaits_approval || !environment_.steward.is_lost()) {
      throw Refused(*refusal);
    }
    throw Refused({.cause = "the environment ended while it waited for approval", .next_step = "Send it again."});
  }
  is_admitted_ = true;
  outcome_ = {.decision = std::get<Admitted>(admission).decision};
  if (cancellation_.stop_requested()) throw RequestFailed("it was cancelled before it began");
  return std::get<Admitted>(std::move(admission));
}

void Call::refuse(const Ruling& ruling, Refusal refusal) {
  throw Refused(
      std::get<Refusal>(wait_for([&](auto done) { environment_.gate.refuse(ruling, refusal, std::move(done)); })));
}

void Call::count_bytes(std::size_t sent, std::size_t received) {
  outcome_->bytes_sent = sent;
  outcome_->bytes_received = received;
}

Result Call::fail(const std::string& problem, bool may_have_acted) {
  const std::string text = masked(problem).substr(0, max_cause_bytes);
  if (outcome_) outcome_->error = may_have_acted ? "unknown: " + text : text;
  if (is_admitted_ && may_have_acted) return unknown_outcome(text);
  if (is_admitted_) return failure(outcome::failed, fmt::format("`{}` failed: {}", details_.tool, text));

  HookCall hook = details_;
  hook.problem = hook.cause = text;
  policy::Action action{policy::ToolAction{details_.tool}, policy::now()};
  Ruling unusable{.action = std::move(action)};
  unusable.policy = environment_.gate.rulebook()->policies().back();
  unusable.decision.verdict = policy::Verdict::deny;
  unusable.hook = std::make_shared<const HookCall>(std::move(hook));
  wait_for([&](auto done) { environment_.gate.admit({unusable}, {}, std::move(done)); });
  return failure(outcome::failed, "Postern cannot use this call, and did none of it: " + text);
}

Result perform(Environment& environment, const ToolRequest& request, std::stop_token cancellation) {
  Call call(environment, request.name, std::move(cancellation));
  if (!request.problem.empty()) return call.fail(request.problem, false);
  Result result;
  try {
    result = request.tool->perform(call, request.arguments);
  } catch (const Refused& refused) {
    result = result_of(refused);
  } catch (const RequestFailed& error) {
    result = call.fail(error.what(), false);
  } catch (const grammar::BadValue& error) {
    const std::string help = error.help().empty() ? "" : "; " + error.help();
    result = call.fail(grammar::printable(error.what() + help), false);
  } catch (const std::exception& error) {
    result = call.fail(grammar::printable(error.what()), !request.tool->only_looks);
  }
  if (call.outcome_) environment.gate.record_outcome(std::move(*call.outcome_));
  return result;
}

}  // namespace postern::gateway::mcp
