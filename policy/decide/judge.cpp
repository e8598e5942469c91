#include "policy/decide/judge.h"

namespace postern::policy {
namespace {

// Takes the patterns of one matcher off the front of `found`.
std::span<const PatternRef> take_matcher(std::span<const PatternRef>& found) {
  const auto end = std::ranges::find_if(found, [first = found.front()](PatternRef ref) {
    return ref.rule != first.rule || ref.matcher != first.matcher;
  });
  const std::span<const PatternRef> taken(found.begin(), end);
  found = found.subspan(taken.size());
  return taken;
}

Truth unless(Truth matched, Truth excepted) {
  if (excepted == Truth::yes) return Truth::no;
  return excepted == Truth::maybe ? std::min(matched, Truth::maybe) : matched;
}

}  // namespace

void merge(Outcome& outcome, Outcome other) {
  if (other.verdict < outcome.verdict) return;
  if (other.verdict > outcome.verdict) {
    outcome = std::move(other);
    return;
  }
  outcome.basis = std::min(outcome.basis, other.basis);
  outcome.rules.insert(outcome.rules.end(), other.rules.begin(), other.rules.end());
}

void Tally::add(const Rule& rule) {
  settled_ = settled_ || !rule.tighten_only;
  rank(rule, rule.verdict);
}

void Tally::grant(const Rule& rule) {
  settled_ = true;
  rank(rule, Verdict::allow);
}

void Tally::restrict(const Rule& rule) {
  if (rule.verdict != Verdict::allow) rank(rule, rule.verdict);
}

void Tally::rank(const Rule& rule, Verdict verdict) {
  if (verdict < matched_.verdict) return;
  if (verdict > matched_.verdict) matched_.rules.clear();
  matched_.verdict = verdict;
  matched_.basis = Basis::rules;
  matched_.rules.push_back(&rule);
}

Outcome Tally::outcome(Verdict by_default, Basis default_basis) const {
  if (matched_.rules.empty() || (!settled_ && by_default > matched_.verdict)) return {by_default, default_basis};
  return matched_;
}

bool Judge::holds(const Condition& condition) {
  decision_.conditions.push_back(&condition);
  decision_.fields.emplace_back(condition.field);
  return fields_.holds(condition);
}

bool Judge::all_hold(const Matcher& matcher) {
  return std::ranges::all_of(matcher.conditions, [&](const Condition& condition) { return holds(condition); });
}

bool Judge::field_matches(std::string_view field, const TextGlob& pattern) {
  decision_.fields.push_back(field);
  return fields_.matches(field, {&pattern, 1});
}

void Judge::match(RuleIndex::Found& found, const std::function<Truth(const Candidate&)>& test,
                  const std::function<void(const Candidate&, Truth)>& matched) {
  sort_unique(found);
  for (std::span<const PatternRef> rest = found; !rest.empty();) {
    const PatternRef first = rest.front();
    const Rule& rule = policy_.rules()[first.rule];
    const Candidate own{rule, rule.matcher, take_matcher(rest)};
    Truth result = first.matcher == 0 && !has_ended(rule.until) ? test(own) : Truth::no;

    while (!rest.empty() && rest.front().rule == first.rule) {
      const Exception& exception = rule.exceptions[rest.front().matcher - 1];
      const Candidate candidate{rule, exception.matcher, take_matcher(rest)};
      if (result == Truth::no || (exception.waiver && has_ended(exception.waiver->until))) continue;
      result = unless(result, test(candidate));
    }
    if (result == Truth::no) continue;
    decision_.fields.insert(decision_.fields.end(), rule.recorded_fields.begin(), rule.recorded_fields.end());
    matched(own, result);
  }
}

}  // namespace postern::policy
