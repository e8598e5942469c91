#include "policy/diff/file_search.h"

#include <set>
#include <string>
#include <variant>
#include <vector>

namespace postern::policy::diff {
namespace {

using analysis::Point;
using analysis::Witness;

// After so many, it is quicker to take all neighbours at once.
constexpr int most_rounds = 16;

// Some of one side's patterns near a place. Each comes with its rule's exceptions, or it would match too much.
class Chosen {
 public:
  Chosen(analysis::Search& search, std::size_t side, const analysis::Place& place, const Edit& edit)
      : space_(search.space()),
        policy_(search.model(side).policy()),
        neighbours_(search.model(side).neighbours()),
        place_(place) {
    for (const PatternRef ref : neighbours_.grants_near(place)) add(ref);
    if (edit.part == Edit::Part::exception) {
      const auto rule = static_cast<std::uint32_t>(edit.rules.at(side) - policy_.rules().data());
      for (const PatternRef ref : neighbours_.patterns_near(rule, place)) add(ref);
    } else if (side == edit.side) {
      add(edit.ref);
    }
  }

  // Adds those that match the point's path.
  void add_at(const Point& point) {
    const std::string& path = space_.logic().value(point, space_.dimensions().file);
    RuleIndex::Found found;
    for (const Anchor anchor : {Anchor::root, Anchor::home, Anchor::workspace}) {
      policy_.index().find_files(anchor, path, found);
    }
    for (const PatternRef ref : found) {
      if (ref.matcher != 0) continue;
      const auto* file = std::get_if<FilePattern>(&policy_.rules()[ref.rule].matcher.patterns[ref.pattern]);
      if (file != nullptr && space_.holds_at(space_.file_matches(*file), point)) add(ref);
    }
  }

  std::vector<PatternRef> sorted() const { return {refs_.begin(), refs_.end()}; }

 private:
  void add(PatternRef ref) {
    refs_.insert(ref);
    if (!rules_.insert(ref.rule).second) return;
    for (const PatternRef exception : neighbours_.exceptions_near(ref.rule, place_)) refs_.insert(exception);
  }

  analysis::Space& space_;
  const Policy& policy_;
  const analysis::Neighbours& neighbours_;
  const analysis::Place& place_;
  std::set<PatternRef> refs_;
  std::set<std::uint32_t> rules_;
};

}  // namespace

Witness find_among_files(analysis::Search& search, const Edit& edit, const analysis::Region& region,
                         analysis::Question question, analysis::Budget& budget) {
  if (region.formula == analysis::Formula::never) return {};
  if (budget.is_spent()) return {Witness::Status::out_of_budget};
  Chosen before(search, old_side, region.place, edit);
  Chosen after(search, new_side, region.place, edit);
  question.on_miss = [&](const Point& point) {
    before.add_at(point);
    after.add_at(point);
  };
  analysis::Near tried;
  for (int round = 0; round < most_rounds; ++round) {
    analysis::Near near{before.sorted(), after.sorted()};
    if (near == tried) break;
    Witness witness = search.find_among(region, near, question, budget);
    if (witness.is_found() || witness.is_none()) return witness;
    if (witness.status == Witness::Status::out_of_budget) break;
    tried = std::move(near);
  }
  question.on_miss = nullptr;
  return search.find(region, question, budget);
}

}  // namespace postern::policy::diff
