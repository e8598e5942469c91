#include "gateway/hooks/judging/settle.h"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include <fmt/core.h>

#include "gateway/evidence/secret_fields.h"
#include "gateway/hooks/judging/call_ruling.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/ir/fields.h"
#include "policy/ir/setting.h"

namespace postern::gateway {
namespace {

using policy::Verdict;

// Agents cut a longer reason, or take it for a broken answer.
constexpr std::size_t max_cause_bytes = 4000;

std::string recorded_text(const Deed& deed) {
  if (deed.kind == Deed::Kind::shell || deed.kind == Deed::Kind::foreign_shell) return without_credentials(deed.text);
  return deed.kind == Deed::Kind::fetch ? without_query_and_login(deed.text) : deed.text;
}

class Settlement {
 public:
  Settlement(const ToolCall& call, const HookContext& context) : call_(call), context_(context) {
    fields_.add(std::string(policy::field::agent), context.agent);
  }

  HookAnswer settle() const {
    if (!call_.problem.empty()) refuse_unjudged(call_.problem);
    try {
      return judge_and_record();
    } catch (const grammar::BadValue& error) {
      refuse_unjudged(error.what());
    }
  }

 private:
  CallRuling judge(const policy::Policy& policy) const {
    return judge_call(policy, call_, fields_, context_.surroundings);
  }

  HookAnswer judge_and_record() const {
    std::optional<CallRuling> ruling;
    std::shared_ptr<const NamedPolicy> deciding;
    for (const auto& named : context_.rulebook.policies()) {
      CallRuling next = judge(*named->ir);
      if (ruling && next.verdict < ruling->verdict) continue;
      ruling = std::move(next);
      deciding = named;
    }
    const HookAnswer answer = answer_to(*ruling);
    record(record_of(deciding, std::move(*ruling), details(answer.verdict)));
    return answer;
  }

  [[noreturn]] void refuse_unjudged(const std::string& problem) const {
    HookCall hook = details(Verdict::deny);
    hook.problem = problem;
    policy::Action action{policy::ToolAction{call_.tool}, context_.surroundings.time};
    record({.policy = context_.rulebook.policies().back(),
            .action = std::move(action),
            .decision = {.verdict = Verdict::deny},
            .hook = std::make_shared<const HookCall>(std::move(hook))});
    throw std::runtime_error("it cannot be judged: " + problem.substr(0, max_cause_bytes));
  }

  HookAnswer answer_to(const CallRuling& ruling) const {
    if (ruling.verdict == Verdict::allow) return {Verdict::allow};
    const std::string tool = grammar::printable(call_.tool.substr(0, max_cause_bytes / 40));
    const std::string cause = ruling.cause.substr(0, max_cause_bytes);
    const std::string next_step = ruling.next_step.empty() ? "" : "\n" + ruling.next_step.substr(0, max_cause_bytes);
    if (ruling.verdict == Verdict::deny) {
      return {Verdict::deny, fmt::format("Postern refused this {} call: {}{}", tool, cause, next_step)};
    }
    const std::string obstacle = why_nobody_is_asked();
    if (obstacle.empty()) return {Verdict::ask, fmt::format("Postern asks about this {} call: {}", tool, cause)};
    return {Verdict::deny,
            fmt::format("Postern refused this {} call: {}\nIt needs approval, and {}.{}", tool, cause, obstacle,
                        ruling.by_doubt && !next_step.empty() ? next_step
                                                              : "\nAsk a person to do this, or to change the policy.")};
  }

  std::string why_nobody_is_asked() const {
    const auto& policies = context_.rulebook.policies();
    const auto is_unattended = [](const auto& named) {
      return named->ir->settings().enabled(policy::Setting::unattended);
    };
    if (std::ranges::any_of(policies, is_unattended)) return "the policy sets `unattended`, so nobody is asked";
    if (!call_.can_ask()) return fmt::format("a hook cannot make {} ask about this call", name_of(call_.agent));
    const auto has_quorum = [](const policy::Rule& rule) { return !rule.quorums.empty(); };
    if (std::ranges::any_of(policies, [&](const auto& named) { return meets_any(*named->ir, has_quorum); })) {
      return "the agent's prompt cannot stand for the approvers that the policy names with `by`";
    }
    if (std::ranges::any_of(policies, [&](const auto& named) { return needs_other_eyes(*named->ir); })) {
      return "the agent's prompt cannot stand for the hub's approvers";
    }
    return {};
  }

  // Whoever started the agent answers its prompt, so that must not be the last word on an ask of the hub's.
  bool needs_other_eyes(const policy::Policy& policy) const {
    const auto rests_on_prompt = [&](const policy::Rule& rule) {
      return rule.layer == policy::Layer::hub && rule.verdict == Verdict::ask &&
             (!context_.is_in_run || rule.kind == policy::RuleKind::tool);
    };
    return policy.settings().enabled(policy::Setting::approval_four_eyes) && meets_any(policy, rests_on_prompt);
  }

  // A ruling names one ask of perhaps many, so the call is judged again as if each chosen rule were a deny.
  bool meets_any(const policy::Policy& policy, const std::function<bool(const policy::Rule&)>& is_chosen) const {
    if (std::ranges::none_of(policy.rules(), is_chosen)) return false;
    policy::Policy::Parts parts{policy.rules(), policy.settings(), policy.approvers(), policy.credentials()};
    for (policy::Rule& rule : parts.rules) {
      if (is_chosen(rule)) rule.verdict = Verdict::deny;
    }
    return judge(policy::Policy(std::move(parts))).verdict == Verdict::deny;
  }

  HookCall details(Verdict answer) const {
    HookCall hook{.protocol = std::string(name_of(call_.agent)),
                  .agent = context_.agent,
                  .session = call_.session,
                  .workspace = context_.surroundings.roots.workspace,
                  .folder = folder_of(call_, context_.surroundings.roots),
                  .tool = call_.tool,
                  .answer = answer};
    for (const Deed& deed : call_.deeds) hook.deeds.emplace_back(name_of(deed.kind), recorded_text(deed));
    return hook;
  }

  void record(DecisionRecord decision) const {
    const Recorded recorded = context_.recorder.append_and_wait(std::move(decision));
    if (const auto* failure = std::get_if<WriteFailure>(&recorded)) {
      throw std::runtime_error("the evidence log cannot be written: " + failure->cause);
    }
  }

  const ToolCall& call_;
  const HookContext& context_;
  policy::Fields fields_;
};

}  // namespace

DecisionRecord record_of(std::shared_ptr<const NamedPolicy> policy, CallRuling ruling, HookCall hook) {
  auto& [action, decision] = ruling.answer;
  hook.rules_only = !ruling.by_doubt && hook.basis.empty() && decide(*policy->ir, action).verdict != ruling.verdict;
  if (ruling.by_doubt) hook.doubt = without_credentials(ruling.cause);
  decision.verdict = ruling.verdict;
  return {std::move(policy), std::move(action), std::move(decision), std::make_shared<const HookCall>(std::move(hook))};
}

DecisionRecord record_with_cause(std::shared_ptr<const NamedPolicy> policy, CallRuling ruling, HookCall hook) {
  hook.answer = ruling.verdict;
  hook.cause = without_credentials(ruling.cause);
  hook.next_step = ruling.next_step;
  return record_of(std::move(policy), std::move(ruling), std::move(hook));
}

HookAnswer settle(const ToolCall& call, const HookContext& context) { return Settlement(call, context).settle(); }

}  // namespace postern::gateway
