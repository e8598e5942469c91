// Looks in one region for an example of something about one policy, or about two.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "policy/analysis/budget.h"
#include "policy/analysis/example.h"
#include "policy/analysis/model.h"
#include "policy/analysis/solver.h"

namespace postern::policy::analysis {

struct Witness {
  enum class Status {
    found,
    none,  // It is proved that there is none.
    out_of_budget,
    unconfirmed,  // There may be one, but no query that was tried shows it.
  };

  Status status = Status::none;
  Example example;

  bool is_found() const { return status == Status::found; }
  bool is_none() const { return status == Status::none; }
};

struct Region {
  RuleKind kind = RuleKind::connect;  // Of the rule that examples should suit.
  Place place;                        // All of `formula` lies there.
  Formula formula = Formula::always;
};

// For each policy, the patterns that could match in a region.
using Near = std::vector<std::vector<PatternRef>>;

struct Question {
  // It must hold at some reading of each action that is sought. `leans` are the readings that it may also look at.
  std::function<Formula(const Near& near, std::span<const Lean> leans)> goal;
  // The last word on each example. Without it, none is made.
  std::function<bool(const Example&)> confirms;
  // If it is set, it is told of each point where the goal held and no example was confirmed.
  std::function<void(const Point&)> on_miss;
};

// The strict side's verdict is at least `least` in one reading, and the other's is below it in all.
Formula falls_below(Logic& logic, Verdict least, const Verdicts& strict, std::span<const Verdicts> other);

class Search {
 public:
  // The policies must outlive it.
  Search(const std::vector<const Policy*>& policies, Time now);

  Space& space() { return space_; }
  Model& model(std::size_t side) { return models_[side]; }

  // Where one pattern matches.
  Region region_of(std::size_t side, PatternRef ref);
  Witness find(const Region& region, const Question& question, Budget& budget);
  // The same, if `near` holds all the patterns that the question needs.
  Witness find_among(const Region& region, const Near& near, const Question& question, Budget& budget);

 private:
  using Entries = std::vector<std::vector<const Neighbours::Entry*>>;

  Entries entries_near(const Place& place) const;
  Witness find_example(const Region& region, const Near& near, const Question& question, Budget& budget);
  Witness find_piecewise(const Region& region, Entries entries, const Question& question, Budget& budget);
  std::optional<Example> confirmed(const Point& point, RuleKind kind, const Question& question);
  Formula reach_of(std::size_t side, const Neighbours::Entry& entry);

  Space space_;
  Solver solver_;
  std::deque<Model> models_;
};

}  // namespace postern::policy::analysis
