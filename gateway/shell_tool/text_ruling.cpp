#include "gateway/shell_tool/text_ruling.h"

#include <algorithm>
#include <array>

#include "gateway/evidence/secret_fields.h"
#include "gateway/hooks/judging/settle.h"
#include "policy/ir/fields.h"
#include "policy/ir/setting.h"
#include "policy/shell/survey.h"

namespace postern::gateway {
namespace {

using policy::Setting;
using policy::Verdict;

constexpr const char* shell_tool_name = "Bash";
constexpr auto placement_names =
    std::to_array({"sandbox", "excluded", "disabled", "requested", "unavailable", "text_only"});

bool names_approvers(const policy::Decision& decision) {
  return std::ranges::any_of(decision.rules, [](const policy::Rule* rule) { return !rule->quorums.empty(); });
}

// Under one policy. Each step can only make the verdict stricter than the one before.
class TextJudge {
 public:
  TextJudge(std::shared_ptr<const NamedPolicy> named, const policy::shell::Question& question,
            const policy::Surroundings& surroundings, Placement placement)
      : named_(std::move(named)),
        settings_(named_->ir->settings()),
        placement_(placement),
        survey_(survey(*named_->ir, question, surroundings, verdict_if_unsure())),
        tool_{.action = {policy::ToolAction{shell_tool_name}, surroundings.time, question.fields}},
        call_{.protocol = "run",
              .agent = question.fields.values.at(std::string(policy::field::agent)).at(0),
              .workspace = surroundings.roots.workspace,
              .folder = question.folder,
              .tool = shell_tool_name,
              .deeds = {{"shell", without_credentials(question.text)}},
              .placement = placement_names.at(static_cast<std::size_t>(placement))},
        ruling_{.answer = tool_} {}

  TextRuling judge() && {
    judge_tool();
    judge_effects();
    if (ruling_.verdict == Verdict::allow && !settings_.enabled(Setting::shell_auto_allow)) judge_coverage();
    if (ruling_.verdict != Verdict::deny && placement_ == Placement::requested) ask_to_leave_sandbox();
    if (ruling_.verdict == Verdict::ask) list_asked_commands();

    std::string advice = ruling_.by_doubt ? ruling_.next_step : "";
    return {record_with_cause(named_, std::move(ruling_), std::move(call_)), std::move(word_), std::move(advice)};
  }

 private:
  // The sandbox and the exec guard hold the text to the rules, whatever its unknown values turn out to be.
  Verdict verdict_if_unsure() const {
    const bool is_enforced = placement_ == Placement::sandbox && settings_.enabled(Setting::sandbox_files);
    return is_enforced ? Verdict::allow : settings_.verdict(Setting::unsure);
  }

  void judge_tool() {
    tool_.decision = decide(*named_->ir, tool_.action);
    ruling_ = ruling_on(tool_);
    const bool is_auto_allowed = placement_ == Placement::sandbox && settings_.enabled(Setting::shell_auto_allow);
    if (is_auto_allowed && ruling_.verdict == Verdict::ask && !names_approvers(tool_.decision)) {
      ruling_.verdict = Verdict::allow;
      call_.basis = "auto_allowed";
    }
  }

  void judge_effects() {
    const Verdict verdict = survey_.judgement.verdict;
    if (verdict == Verdict::allow || verdict < ruling_.verdict) return;
    if (verdict == ruling_.verdict && names_approvers(tool_.decision)) return;
    adopt(*survey_.judgement.finding, verdict);
    call_.basis.clear();
    if (ruling_.by_doubt) ruling_.cause += ", and no sandbox would hold it to the rules";
  }

  void judge_coverage() {
    const auto& finding = survey_.uncovered ? survey_.uncovered : survey_.gap;
    if (!finding) return;
    adopt(*finding, Verdict::ask);
    ruling_.by_doubt = false;
    ruling_.cause += ", and `shell.auto_allow` is off";
    call_.basis = "not_covered";
  }

  // The action and the rules of another ask stay, so that whoever those name must still approve.
  void ask_to_leave_sandbox() {
    const std::string other = ruling_.verdict == Verdict::ask ? "; " + ruling_.cause : "";
    ruling_.verdict = Verdict::ask;
    ruling_.cause = "--unsandboxed always needs approval" + other;
    call_.basis = "unsandboxed";
  }

  void list_asked_commands() {
    for (const auto& command : survey_.commands) {
      const auto& [action, decision] = command.answer;
      if (decision.verdict == Verdict::ask && command.is_known) {
        call_.asked_commands.push_back(std::get<policy::ExecAction>(action.subject));
      }
    }
  }

  void adopt(const policy::shell::Finding& finding, Verdict verdict) {
    word_ = finding.word;
    ruling_ = ruling_on(finding, verdict, tool_);
  }

  std::shared_ptr<const NamedPolicy> named_;
  const policy::Settings& settings_;
  Placement placement_;
  policy::shell::Survey survey_;
  policy::Answer tool_;
  HookCall call_;
  CallRuling ruling_;
  std::optional<grammar::Location> word_;
};

}  // namespace

TextRuling rule_on_text(const Rulebook& rulebook, const policy::shell::Question& question,
                        const policy::Surroundings& surroundings, Placement placement) {
  std::optional<TextRuling> strictest;
  for (const auto& named : rulebook.policies()) {
    TextRuling next = TextJudge(named, question, surroundings, placement).judge();
    if (!strictest || next.ruling.decision.verdict >= strictest->ruling.decision.verdict) strictest = std::move(next);
  }
  return std::move(strictest).value();
}

// The text is judged again with each such rule as a deny. Text that may or may not meet it counts as meeting it.
std::vector<const policy::Rule*> quorum_rules_met(const policy::Policy& policy, const policy::shell::Question& question,
                                                  const policy::Surroundings& surroundings, Placement placement) {
  const bool is_enforced = placement == Placement::sandbox && policy.settings().enabled(Setting::sandbox_files);
  const policy::Action tool{policy::ToolAction{shell_tool_name}, surroundings.time, question.fields};
  std::vector<const policy::Rule*> rules;
  for (const policy::Rule& rule : policy.rules()) {
    if (rule.quorums.empty() || is_network(rule.kind)) continue;
    policy::Rule as_deny = rule;
    as_deny.verdict = Verdict::deny;
    const policy::Policy alone({.rules = {as_deny}});
    const Verdict if_unsure = is_enforced ? Verdict::allow : Verdict::deny;
    const Verdict verdict = rule.kind == policy::RuleKind::tool
                                ? decide(alone, tool).verdict
                                : survey(alone, question, surroundings, if_unsure).judgement.verdict;
    if (verdict == Verdict::deny) rules.push_back(&rule);
  }
  return rules;
}

std::vector<std::string> bash_command(const std::string& text) {
  return {"/bin/bash", "-p", "-O", "extglob", "-c", "--", text, "bash"};
}

}  // namespace postern::gateway
