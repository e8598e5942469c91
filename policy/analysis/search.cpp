#include "policy/analysis/search.h"

#include <algorithm>
#include <array>

namespace postern::policy::analysis {
namespace {

using Status = Witness::Status;

constexpr std::array<Lean, 1> one_reading{Lean::any};
constexpr std::array<Lean, 3> more_readings{Lean::any, Lean::low, Lean::high};

constexpr std::uint64_t steps_per_region = 1'000'000;
constexpr std::uint64_t steps_per_neighbour = 200;
constexpr std::uint64_t steps_per_preference = 200'000;

Near refs_of(const std::vector<std::vector<const Neighbours::Entry*>>& entries) {
  Near near;
  for (const auto& side : entries) {
    near.emplace_back(side.size());
    std::ranges::transform(side, near.back().begin(), &Neighbours::Entry::ref);
  }
  return near;
}

}  // namespace

Formula falls_below(Logic& logic, Verdict least, const Verdicts& strict, std::span<const Verdicts> other) {
  std::vector<Formula> parts{logic.but_not(strict.at_least(least), other.front().at_least(least))};
  for (const Verdicts& reading : other.subspan(1)) parts.push_back(!reading.at_least(least));
  return logic.all(std::move(parts));
}

Search::Search(const std::vector<const Policy*>& policies, Time now) : space_(now), solver_(space_.logic()) {
  for (const Policy* policy : policies) models_.emplace_back(*policy, space_);
}

Region Search::region_of(std::size_t side, PatternRef ref) {
  Model& of = model(side);
  return {of.policy().rules()[ref.rule].kind, place_of(of.policy(), ref), of.matches(ref, Lean::any)};
}

Search::Entries Search::entries_near(const Place& place) const {
  Entries entries;
  for (const Model& each : models_) entries.push_back(each.neighbours().near(place));
  return entries;
}

Witness Search::find(const Region& region, const Question& question, Budget& budget) {
  if (region.formula == Formula::never) return {};
  if (budget.is_spent()) return {Status::out_of_budget};
  Entries entries = entries_near(region.place);
  Witness witness = find_among(region, refs_of(entries), question, budget);
  if (witness.status != Status::out_of_budget) return witness;
  return find_piecewise(region, std::move(entries), question, budget);
}

Witness Search::find_among(const Region& region, const Near& near, const Question& question, Budget& budget) {
  std::uint64_t count = 0;
  for (const auto& side : near) count += side.size();
  try {
    Budget share(steps_per_region + steps_per_neighbour * count, budget);
    share.spend(count + 1);
    return find_example(region, near, question, share);
  } catch (const OutOfBudget&) {
    return {Status::out_of_budget};
  }
}

Witness Search::find_example(const Region& region, const Near& near, const Question& question, Budget& budget) {
  Logic& logic = space_.logic();
  const Formula inside = logic.all({region.formula, space_.possible(subject_of(region.kind))});
  // An action's other readings can hide what one reading shows. Most questions are settled without them.
  for (const std::span<const Lean> leans : {std::span<const Lean>(one_reading), std::span<const Lean>(more_readings)}) {
    const Formula goal = logic.all({inside, question.goal(near, leans)});
    const std::optional<Point> any = solver_.solve(goal, budget);
    if (!any) return {};
    if (!question.confirms) return {Status::found};
    for (const Formula preference : space_.preferences(region.kind)) {
      std::optional<Point> good;
      try {
        Budget share(steps_per_preference, budget);
        good = solver_.solve(logic.all({goal, preference}), share, *any);
      } catch (const OutOfBudget&) {
        break;
      }
      if (auto example = good ? confirmed(*good, region.kind, question) : std::nullopt)
        return {Status::found, *example};
    }
    if (auto example = confirmed(*any, region.kind, question)) return {Status::found, *example};
  }
  return {Status::unconfirmed};
}

std::optional<Example> Search::confirmed(const Point& point, RuleKind kind, const Question& question) {
  for (Example& example : examples_at(point, subject_of(kind), space_)) {
    if (question.confirms(example)) return std::move(example);
  }
  if (question.on_miss) question.on_miss(point);
  return std::nullopt;
}

// Where the pattern has any effect, in any of the readings that a question looks at.
Formula Search::reach_of(std::size_t side, const Neighbours::Entry& entry) {
  std::vector<Formula> parts;
  for (const Lean lean : more_readings) {
    parts.push_back(model(side).matches(entry.ref, lean));
    if (entry.with_listing) parts.push_back(model(side).listing(entry.ref, lean));
  }
  return space_.logic().any(std::move(parts));
}

// A wide region is the part that each narrower pattern reaches, which has few neighbours, and the rest.
Witness Search::find_piecewise(const Region& region, Entries entries, const Question& question, Budget& budget) {
  Logic& logic = space_.logic();
  std::vector<Region> pieces;
  std::vector<Formula> rest{region.formula};
  for (std::size_t side = 0; side < entries.size(); ++side) {
    std::erase_if(entries[side], [&](const Neighbours::Entry* entry) {
      if (entry->place.key.size() <= region.place.key.size()) return false;
      const Formula reach = reach_of(side, *entry);
      pieces.push_back({region.kind, entry->place, logic.all({region.formula, reach})});
      rest.push_back(!reach);
      return true;
    });
  }
  if (pieces.empty()) return {Status::out_of_budget};
  std::ranges::stable_sort(pieces, {}, &Region::formula);
  const auto repeats = std::ranges::unique(pieces, {}, &Region::formula);
  pieces.erase(repeats.begin(), repeats.end());

  Witness result =
      find_among({region.kind, region.place, logic.all(std::move(rest))}, refs_of(entries), question, budget);
  for (const Region& piece : pieces) {
    if (result.is_found() || result.status == Status::out_of_budget) break;
    if (Witness witness = find(piece, question, budget); !witness.is_none()) result = std::move(witness);
  }
  return result;
}

}  // namespace postern::policy::analysis
