#include "policy/shell/judgement.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "grammar/text/text.h"
#include "policy/decide/by_rules.h"
#include "policy/decide/explain.h"
#include "policy/ir/rule_index.h"
#include "policy/ir/setting.h"
#include "policy/shell/effects.h"
#include "policy/shell/judging/guarded_files.h"
#include "policy/shell/judging/open_command.h"
#include "policy/shell/survey.h"

namespace postern::policy::shell {
namespace {

using grammar::printable;

constexpr std::size_t most_exclusions = 8;
constexpr std::size_t most_steps = 12;

// They start no program, so `default.exec` has nothing to say about them.
bool is_builtin(std::string_view name) {
  return grammar::is_listed(
      ". : [ alias bg break builtin caller cd command continue declare dirs disown echo eval exec "
      "exit export false fg getopts hash help jobs kill let local mapfile popd printf pushd pwd read readarray "
      "readonly return set shift shopt source test times trap true type typeset ulimit umask unalias unset wait",
      name);
}

bool names_project_folder(std::string_view word) {
  constexpr std::string_view name = ".postern";
  if (word.find(name) == std::string_view::npos) return false;
  return std::ranges::count(grammar::split(word, "/="), name) > 0;
}

std::string brief(std::string_view text) {
  constexpr std::size_t longest = 200;
  return printable(with_placeholders(text.substr(0, longest))) + (text.size() > longest ? "..." : "");
}

// What speaks against the text.
struct Objection {
  Verdict verdict = Verdict::allow;
  std::optional<Answer> answer;
  std::string cause;
  std::string next_step;
  TrailPointer trail;
  std::string last_step;
};

class Verdicts final : public EffectSink {
 public:
  // With a survey, it also fills in the commands.
  Verdicts(const Policy& policy, const Question& question, const Surroundings& surroundings, Survey* survey = nullptr)
      : policy_(policy),
        question_(question),
        surroundings_(surroundings),
        files_(policy, question.fields, surroundings),
        survey_(survey) {}

  void touch(const FileEffect& effect) override {
    const std::string& named = effect.paths.front();
    const char* const verb = effect.access == Access::read ? "read" : "write";
    if (named.find(unknown_text) != std::string::npos) {
      // The value may hold `..` and so lead anywhere.
      doubt(files_.worst(effect.access), effect.trail,
            [&] { return fmt::format("it may {} any file: the path is known only at run time", verb); });
      if (named.starts_with(unknown_text)) return;
    }
    for (const std::string& path : effect.paths) {
      if (names_project_folder(path)) ask_about_project_folder(effect.trail);
      std::optional<Answer> answer = files_.objection(effect.access, with_placeholders(path));
      if (!answer) continue;
      if (!effect.exclusion.empty() && exclusions_.size() < most_exclusions) exclusions_.insert(effect.exclusion);
      if (Objection* noted = note(std::move(*answer), effect.doubt, effect.trail)) {
        const std::string shown = brief(short_path(path));
        describe(*noted,
                 effect.doubt.empty() ? fmt::format("it {}s {}", verb, shown) : fmt::format("it may use {}", shown),
                 effect.doubt);
        if (path != named) noted->last_step = fmt::format("{} leads to {}", short_path(named), short_path(path));
        if (effect.doubt.empty()) can_exclude_ = !effect.exclusion.empty();
      }
    }
  }

  void start(const ExecEffect& effect) override {
    const Argument& program = effect.words.front();
    for (const Argument& word : effect.words) {
      if (names_project_folder(word.text)) ask_about_project_folder(word.trail);
    }
    if (!program.is_known()) return;

    ExecAction exec{.paths = effect.paths};
    for (const Argument& word : effect.words) exec.words.push_back(with_placeholders(word.text));
    const bool builtin = is_builtin(program.text);
    // A program whose folder is unknown might lie anywhere.
    exec.program_is_writable =
        !builtin &&
        (effect.paths.empty() ? program.text.find('/') != std::string::npos
                              : lies_in_writable_folder(effect.paths, question_.fields, policy_, surroundings_));
    Action action{std::move(exec), surroundings_.time, question_.fields};
    Decision decision = builtin ? decide_by_rules(policy_, action) : decide(policy_, action);
    Answer answer{std::move(action), std::move(decision)};
    if (survey_ != nullptr) list_command(answer, effect, builtin);
    note_command(std::move(answer), program.trail);

    if (std::ranges::all_of(effect.words, &Argument::is_known)) return;
    std::vector<std::string> names{program.text};
    names.insert(names.end(), effect.paths.begin(), effect.paths.end());
    for (std::string& name : names) name.erase(0, name.rfind('/') + 1);
    note_risk(effect.words, names);
  }

  void pipe(std::span<const Argument> words) override {
    if (!policy_.index().has_commands() || words.empty()) return;
    std::string text;
    for (const Argument& word : words) text.append(text.empty() ? "" : " ").append(with_placeholders(word.text));
    Action action{ExecAction{{std::move(text)}}, surroundings_.time, question_.fields};
    Decision decision = decide_by_rules(policy_, action);
    note_command({std::move(action), std::move(decision)}, words.front().trail);
    if (!std::ranges::all_of(words, &Argument::is_known)) note_risk(words, {});
  }

  void lose_track(const std::string& reason, const TrailPointer& trail) override {
    if (survey_ != nullptr && !survey_->gap) survey_->gap = {.cause = brief(reason), .word = locate(trail)};
    if (possible_.verdict == Verdict::deny) return;
    possible_ = {.verdict = Verdict::deny,
                 .cause = brief(reason),
                 .next_step = "Write it in a plainer or shorter way, so that it can be judged.",
                 .trail = trail};
  }

  bool cares_inside(Access access, const std::string& folder) override {
    return files_.may_object_inside(access, folder);
  }
  bool minds(Access access, const std::string& path) override { return files_.objection(access, path).has_value(); }

  // After a deny that an exclusion would avoid, it goes on to collect the other exclusions.
  bool is_settled() const override {
    return certain_.verdict == Verdict::deny && (!can_exclude_ || exclusions_.size() == most_exclusions);
  }

  Judgement conclude(Verdict if_unsure) {
    const bool unsure = possible_.verdict > certain_.verdict;
    const Verdict floor = unsure ? if_unsure : Verdict::allow;
    Judgement judgement{std::max(certain_.verdict, floor), unsure};
    if (!unsure && certain_.verdict == Verdict::allow) return judgement;

    const bool by_doubt = certain_.verdict == Verdict::allow || floor > certain_.verdict;
    Objection& objection = by_doubt ? possible_ : certain_;
    if (!by_doubt && can_exclude_) {
      objection.next_step = printable(fmt::format("To leave such files out, add: {}", fmt::join(exclusions_, " ")));
    }
    judgement.finding = {std::move(objection.answer), std::move(objection.cause), std::move(objection.next_step),
                         locate(objection.trail), steps_of(objection)};
    return judgement;
  }

 private:
  // Returns the objection if this one is stricter than those before it, for the caller to describe.
  Objection* note(Answer answer, const std::string& doubt, const TrailPointer& trail) {
    Objection& objection = doubt.empty() ? certain_ : possible_;
    if (answer.decision.verdict <= objection.verdict) return nullptr;
    objection = {.verdict = answer.decision.verdict, .answer = std::move(answer), .trail = trail};
    if (doubt.empty()) can_exclude_ = false;
    return &objection;
  }

  static void describe(Objection& objection, const std::string& deed, const std::string& doubt) {
    const Explanation explanation = explain(objection.answer->action, objection.answer->decision);
    objection.cause = fmt::format("{}{}: {}", deed, doubt.empty() ? "" : " (" + brief(doubt) + ")", explanation.cause);
    objection.next_step = explanation.next_step;
  }

  template <typename Describe>
  void doubt(Verdict worst, const TrailPointer& trail, Describe cause) {
    if (worst <= possible_.verdict) return;
    possible_ = {.verdict = worst,
                 .cause = cause(),
                 .next_step = "Name the files and programs in the text itself, so that it can be judged.",
                 .trail = trail};
  }

  void note_command(Answer answer, const TrailPointer& trail) {
    if (Objection* noted = note(std::move(answer), {}, trail)) {
      const auto& words = std::get<ExecAction>(noted->answer->action.subject).words;
      const std::string command = brief(fmt::format("{}", fmt::join(words, " ")));
      describe(*noted, fmt::format("it runs `{}`", command), {});
    }
  }

  void list_command(const Answer& answer, const ExecEffect& effect, bool builtin) {
    const Argument& program = effect.words.front();
    survey_->commands.push_back({answer, builtin, std::ranges::all_of(effect.words, &Argument::is_known)});
    const bool runs_code = !builtin || program.text == "." || program.text == "source";
    if (survey_->uncovered || !runs_code || answer.decision.basis == Basis::rules) return;
    survey_->uncovered = {.answer = answer,
                          .cause = fmt::format("no `allow exec` rule covers `{}`", brief(program.text)),
                          .word = locate(program.trail)};
  }

  void note_risk(std::span<const Argument> words, const std::vector<std::string>& names) {
    const Risk risk = risk_of(policy_, words, names);
    doubt(risk.verdict, std::ranges::find_if_not(words, &Argument::is_known)->trail, [&] {
      return fmt::format("a value that is known only at run time could make it meet {}: {}", cite(*risk.rule),
                         brief(risk.rule->origin.text));
    });
  }

  // An agent that looks at its own policy is worth a question, even if it only seems to read.
  void ask_about_project_folder(const TrailPointer& trail) {
    if (certain_.verdict != Verdict::allow) return;
    if (auto answer = files_.objection(Access::write, surroundings_.roots.workspace + "/.postern")) {
      describe(*note(std::move(*answer), {}, trail), "it names .postern", {});
    }
  }

  std::string short_path(const std::string& path) const {
    const Roots& roots = surroundings_.roots;
    if (const auto rest = path_within(roots.workspace, path); rest && !rest->empty())
      return std::string(rest->substr(1));
    const auto rest = path_within(roots.home, path);
    return rest ? fmt::format("~{}", *rest) : path;
  }

  grammar::Location locate(const TrailPointer& trail) const {
    const std::string_view text = question_.text;
    const std::string_view word = trail ? trail->word : std::string_view();
    const bool is_inside = word.data() >= text.data() && word.data() + word.size() <= text.data() + text.size();
    const std::string_view before = text.substr(0, is_inside ? word.data() - text.data() : 0);
    // A Source drops carriage returns, so the offset is found again in one that ends where the word starts.
    const auto source = std::make_shared<const grammar::Source>("shell", question_.text);
    const std::size_t offset = std::min(grammar::Source("", std::string(before)).text().size(), source->text().size());
    return {source,
            source->span_of(std::string_view(source->text()).substr(offset, is_inside ? word.size() : text.size()))};
  }

  static std::vector<std::string> steps_of(const Objection& objection) {
    std::vector<std::string> steps;
    if (!objection.last_step.empty()) steps.push_back(brief(objection.last_step));
    for (const Trail* trail = objection.trail.get(); trail != nullptr && steps.size() < most_steps;
         trail = trail->earlier.get()) {
      if (!trail->step.empty()) steps.push_back(brief(trail->step));
    }
    std::ranges::reverse(steps);
    return steps;
  }

  const Policy& policy_;
  const Question& question_;
  const Surroundings& surroundings_;
  GuardedFiles files_;
  Survey* survey_;
  Objection certain_;
  Objection possible_;
  std::set<std::string> exclusions_;
  bool can_exclude_ = false;
};

}  // namespace

Judgement judge(const Policy& policy, const Question& question, const Surroundings& surroundings) {
  Verdicts verdicts(policy, question, surroundings);
  walk(question, surroundings, verdicts);
  return verdicts.conclude(policy.settings().verdict(Setting::unsure));
}

Survey survey(const Policy& policy, const Question& question, const Surroundings& surroundings, Verdict if_unsure) {
  Survey result;
  Verdicts verdicts(policy, question, surroundings, &result);
  walk(question, surroundings, verdicts);
  result.judgement = verdicts.conclude(if_unsure);
  return result;
}

}  // namespace postern::policy::shell
