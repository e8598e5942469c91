// What the evaluators of all kinds of action share: matching a rule with its exceptions, and ranking the matches.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "policy/decide/decide.h"
#include "policy/decide/field_reader.h"
#include "policy/ir/rule_index.h"

namespace postern::policy {

// `maybe` is for a connection: the answer depends on the requests that it will carry.
enum class Truth { no, maybe, yes };

inline Truth truth(bool holds) { return holds ? Truth::yes : Truth::no; }

struct Outcome {
  Verdict verdict = Verdict::allow;
  Basis basis = Basis::by_default;
  std::vector<const Rule*> rules;
};

// Keeps the stricter of the two, or the rules of both if they are as strict.
void merge(Outcome& outcome, Outcome other);

// Deny beats ask beats allow beats the default. A tighten-only rule counts, and yet leaves the default standing.
class Tally {
 public:
  void add(const Rule& rule);
  // Counts only what the rule lets through, as if it were an allow.
  void grant(const Rule& rule);
  // Counts only what the rule holds back, as if it were tighten-only.
  void restrict(const Rule& rule);

  // Whether a rule has taken the default's place.
  bool is_settled() const { return settled_; }
  Outcome outcome(Verdict by_default, Basis default_basis = Basis::by_default) const;

 private:
  void rank(const Rule& rule, Verdict verdict);

  Outcome matched_;
  bool settled_ = false;
};

// A matcher, and those of its patterns that the index found.
struct Candidate {
  const Rule& rule;
  const Matcher& matcher;
  std::span<const PatternRef> patterns;

  bool is_exception() const { return &matcher != &rule.matcher; }
  // Whether a match lets more through: an allow's own matcher, or an exception to a deny or an ask.
  bool loosens() const { return (rule.verdict == Verdict::allow) != is_exception(); }
  const Pattern& operator[](PatternRef ref) const { return matcher.patterns[ref.pattern]; }
};

enum class Defaults { apply, allow };

// Judges one reading of an action, and notes in `decision` which fields that took.
class Judge {
 public:
  Judge(const Policy& policy, const Action& action, Defaults defaults, Readings& readings, Decision& decision)
      : policy_(policy),
        action_(action),
        defaults_(defaults),
        readings_(readings),
        decision_(decision),
        fields_(action.fields, readings) {}

  const Policy& policy() const { return policy_; }
  Verdict by_default(Verdict usual) const { return defaults_ == Defaults::apply ? usual : Verdict::allow; }
  Readings& readings() { return readings_; }
  void require_inspection() { decision_.needs_inspection = true; }

  bool holds(const Condition& condition);
  bool all_hold(const Matcher& matcher);
  bool field_matches(std::string_view field, const TextGlob& pattern);

  // Calls `matched` for each rule in force that `test` accepts and none of whose exceptions it accepts.
  void match(RuleIndex::Found& found, const std::function<Truth(const Candidate&)>& test,
             const std::function<void(const Candidate&, Truth)>& matched);

 private:
  bool has_ended(const std::optional<Time>& until) const { return until && action_.time >= *until; }

  const Policy& policy_;
  const Action& action_;
  Defaults defaults_;
  Readings& readings_;
  Decision& decision_;
  FieldReader fields_;
};

// One for each kind of action, each in a file of its own.
Outcome evaluate(Judge& judge, const NetworkAction& action);
Outcome evaluate(Judge& judge, const FileAction& action);
Outcome evaluate(Judge& judge, const ExecAction& action);
Outcome evaluate(Judge& judge, const ToolAction& action);

template <typename Item>
void sort_unique(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace postern::policy
