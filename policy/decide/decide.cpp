#include "policy/decide/decide.h"

#include <array>

#include "policy/decide/by_rules.h"
#include "policy/decide/judge.h"

namespace postern::policy {

std::string_view name_of(Basis basis) {
  constexpr auto names = std::to_array<std::string_view>(
      {"rules", "default", "unlisted_ref", "private_address", "forbidden_address", "too_many_readings"});
  return names.at(static_cast<std::size_t>(basis));
}

Outcome evaluate(Judge& judge, const ToolAction& action) {
  RuleIndex::Found found;
  judge.policy().index().find_tools(action.name, found);
  const auto test = [&](const Candidate& candidate) {
    const auto matches = [&](PatternRef ref) {
      const auto* pattern = std::get_if<ToolPattern>(&candidate[ref]);
      return pattern != nullptr && pattern->name.matches(action.name);
    };
    return truth(std::ranges::any_of(candidate.patterns, matches) && judge.all_hold(candidate.matcher));
  };
  Tally tally;
  judge.match(found, test, [&](const Candidate& candidate, Truth /*yes*/) { tally.add(candidate.rule); });
  return tally.outcome(Verdict::allow);
}

namespace {

Decision decide_each_reading(const Policy& policy, const Action& action, Defaults defaults) {
  Decision decision;
  Readings readings;
  const auto evaluate_reading = [&] {
    Judge judge(policy, action, defaults, readings, decision);
    Outcome outcome = std::visit([&](const auto& subject) { return evaluate(judge, subject); }, action.subject);
    sort_unique(decision.conditions);
    sort_unique(decision.fields);
    return outcome;
  };

  Outcome strictest = evaluate_reading();
  for (int count = 1; readings.next(); ++count) {
    if (count == max_readings) {
      merge(strictest, {Verdict::deny, Basis::too_many_readings});
      break;
    }
    merge(strictest, evaluate_reading());
    sort_unique(strictest.rules);
  }
  sort_unique(strictest.rules);

  decision.verdict = strictest.verdict;
  decision.basis = strictest.basis;
  decision.rules = std::move(strictest.rules);
  return decision;
}

}  // namespace

Decision decide(const Policy& policy, const Action& action) {
  return decide_each_reading(policy, action, Defaults::apply);
}

Decision decide_by_rules(const Policy& policy, const Action& action) {
  return decide_each_reading(policy, action, Defaults::allow);
}

}  // namespace postern::policy
