#include "policy/analysis/analysis.h"

#include <algorithm>
#include <iterator>

namespace postern::policy::analysis {
namespace {

template <typename Keeps>
std::vector<PatternRef> only(const std::vector<PatternRef>& refs, Keeps keeps) {
  std::vector<PatternRef> kept;
  std::ranges::copy_if(refs, std::back_inserter(kept), keeps);
  return kept;
}

Formula any_matches(Model& model, Logic& logic, const std::vector<PatternRef>& refs) {
  std::vector<Formula> parts;
  for (const RuleMatch& match : model.rule_matches(refs, Lean::any)) parts.push_back(match.holds);
  return logic.any(std::move(parts));
}

}  // namespace

Analysis::Refs Analysis::patterns_of(const std::set<const Rule*>& rules) const {
  constexpr std::size_t most = 64;
  Refs refs;
  for (const Rule* rule : rules) {
    for (PatternRef ref{position_of(*rule)}; ref.matcher < rule->matcher_count(); ++ref.matcher) {
      const std::size_t count = rule->matcher_at(ref.matcher).patterns.size();
      if (refs.size() + count > most) return {};
      for (ref.pattern = 0; ref.pattern < count; ++ref.pattern) refs.push_back(ref);
    }
  }
  return refs;
}

Witness Analysis::in_any_pattern(const Rule& rule, std::size_t matcher, Question question, Budget& budget,
                                 const Refs& among) {
  if (!among.empty()) {
    question.goal = [&among, goal = question.goal](const Near& /*none*/, std::span<const Lean> leans) {
      return goal(Near{among}, leans);
    };
  }
  Witness result;
  PatternRef ref{position_of(rule), static_cast<std::uint32_t>(matcher)};
  for (; ref.pattern < rule.matcher_at(matcher).patterns.size() && !result.is_found(); ++ref.pattern) {
    Region region = search_.region_of(0, ref);
    if (!among.empty()) region.place = {};
    region.formula = search_.space().logic().any({region.formula, search_.model(0).listing(ref, Lean::any)});
    if (Witness witness = search_.find(region, question, budget); !witness.is_none()) result = std::move(witness);
  }
  return result;
}

Formula Analysis::matches_alone(const Rule& rule, const std::function<bool(const Rule&)>& is_one_of_those,
                                const Near& near) {
  const auto is_own = [own = position_of(rule)](PatternRef ref) { return ref.rule == own; };
  const auto is_other = [&](PatternRef ref) { return !is_own(ref) && is_one_of_those(policy_.rules()[ref.rule]); };
  Logic& logic = search_.space().logic();
  const Formula own = any_matches(search_.model(0), logic, only(near.front(), is_own));
  return logic.but_not(own, any_matches(search_.model(0), logic, only(near.front(), is_other)));
}

Question Analysis::beyond(const Rule& rule, const std::function<bool(const Rule&)>& is_one_of_those) {
  const auto goal = [this, &rule, is_one_of_those](const Near& near, std::span<const Lean> /*leans*/) {
    Space& space = search_.space();
    const Formula decides =
        rule.kind == RuleKind::push ? space.is(space.dimensions().form, form::ref) : Formula::always;
    return space.logic().all({decides, matches_alone(rule, is_one_of_those, near)});
  };
  return {goal, nullptr};
}

Witness Analysis::decides_beyond(const Rule& rule, const std::function<bool(const Rule&)>& is_one_of_those,
                                 Budget& budget) {
  return in_any_pattern(rule, 0, beyond(rule, is_one_of_those), budget);
}

Witness Analysis::decides_beyond(const Rule& rule, const Rule& other, Budget& budget) {
  const Question question = beyond(rule, [&](const Rule& each) { return &each == &other; });
  return in_any_pattern(rule, 0, question, budget, patterns_of({&rule, &other}));
}

Witness Analysis::is_excepted(const Rule& rule, std::size_t exception, Budget& budget) {
  const auto is_own = [own = position_of(rule)](PatternRef ref) { return ref.rule == own && ref.matcher == 0; };
  const auto goal = [&](const Near& near, std::span<const Lean> /*leans*/) {
    Space& space = search_.space();
    // On a connection, an exception with a path only has the requests read.
    const Formula is_connection = space.is(space.dimensions().form, form::connection);
    return space.logic().all(
        {any_matches(search_.model(0), space.logic(), only(near.front(), is_own)), !is_connection});
  };
  const auto confirms = [&](const Example& example) {
    return check(policy_, example, search_.space().now()).has_value();
  };
  return in_any_pattern(rule, exception + 1, {goal, confirms}, budget, patterns_of({&rule}));
}

}  // namespace postern::policy::analysis
