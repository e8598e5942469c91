#include "policy/diff/actions.h"

#include <algorithm>
#include <set>

#include "policy/analysis/search.h"
#include "policy/diff/edits.h"
#include "policy/diff/file_search.h"
#include "policy/diff/findings.h"
#include "policy/diff/quorums.h"
#include "policy/diff/statements.h"
#include "policy/ir/setting.h"

namespace postern::policy::diff {
namespace {

using analysis::Example;
using analysis::Formula;
using analysis::Lean;
using analysis::Near;
using analysis::Region;
using analysis::Verdicts;
using analysis::Witness;

constexpr std::uint64_t steps_per_further_step = 100'000;

// From the stricter side's verdict to the other's.
struct Step {
  Verdict strict;
  Verdict loose;

  bool operator==(const Step&) const = default;
};

constexpr std::array<Step, 3> all_steps{
    {{Verdict::deny, Verdict::allow}, {Verdict::deny, Verdict::ask}, {Verdict::ask, Verdict::allow}}};

// Law 1: a side is never the looser one for having a deny, nor the stricter one for having an allow. An `allow push`
// also denies unlisted refs, but that is an edit of its own.
bool may_be_stricter(const Edit& edit, std::size_t side) {
  if (edit.part == Edit::Part::listing) return side == edit.side;
  const Verdict verdict = edit.rules.at(edit.side)->verdict;
  const bool matches_more = (side == edit.side) == (edit.part == Edit::Part::pattern);
  return verdict != (matches_more ? Verdict::allow : Verdict::deny);
}

Cause cause_of(const Edit& edit) {
  const Rule& rule = *edit.rules.at(edit.side);
  if (edit.part != Edit::Part::exception) return {rule.origin, edit.side == old_side};
  const std::optional<Waiver>& waiver = rule.exceptions[edit.ref.matcher - 1].waiver;
  return waiver ? Cause{waiver->origin, edit.side == old_side} : Cause{edit.rules[new_side]->origin};
}

// Finds the actions on which one side is the stricter: the old one, for all that is loosened.
class Comparison {
 public:
  Comparison(const Policies& policies, Time now, std::uint64_t budget)
      : policies_(policies),
        edits_(find_edits(policies)),
        search_({policies.begin(), policies.end()}, now),
        logic_(search_.space().logic()),
        budget_(budget) {
    for (const Edit& edit : edits_) {
      if (edit.part == Edit::Part::pattern) edited_.insert(edit.rules.at(edit.side));
    }
  }

  Report run() {
    for (const std::size_t side : {old_side, new_side}) {
      strict_ = side;
      loose_ = 1 - side;
      for (const Edit& edit : edits_) look_at(edit);
      look_at(Setting::default_network, RuleKind::connect);
      look_at(Setting::network_private, RuleKind::connect);
      look_at(Setting::default_exec, RuleKind::exec);
    }
    return findings_.take();
  }

 private:
  using Decisions = std::array<Decision, 2>;

  bool loosens() const { return strict_ == old_side; }

  void look_at(const Edit& edit) {
    if (!may_be_stricter(edit, strict_)) return;
    const Cause cause = cause_of(edit);
    if (findings_.cuts_short(cause, loosens())) return;
    Region region = search_.region_of(edit.side, edit.ref);
    if (edit.part == Edit::Part::listing) {
      region.formula = search_.model(edit.side).listing(edit.ref, Lean::any);
    } else {
      region.place = analysis::place_of(*policies_.at(edit.side), edit.ref, /*with_listing=*/false);
    }
    find_verdicts(region, cause, &edit);
    if (const Rule* rule = edit.rules.at(strict_)) {
      for (const KeyQuorum& quorum : key_quorums(*rule, *policies_.at(strict_))) find_approvers(region, edit, quorum);
    }
  }

  void look_at(Setting setting, RuleKind kind) {
    const auto value = [&](std::size_t side) { return policies_.at(side)->settings().value(setting); };
    if (is_at_least_as_tight(setting, value(loose_), value(strict_))) return;
    Region region{kind, analysis::whole_of(analysis::subject_of(kind))};
    if (setting == Setting::network_private)
      region.formula = search_.space().address_is(AddressClass::private_network, Lean::any);
    find_verdicts(region, diff::cause_of(setting, *policies_[old_side], *policies_[new_side]), nullptr);
  }

  void find_verdicts(const Region& region, const Cause& cause, const Edit* edit) {
    const Witness first = find_step(region, edit, std::nullopt, budget_);
    findings_.add_doubt(cause, first.status, loosens());
    if (!first.is_found()) return;
    const Step told = tell_verdict(first.example, cause, edit);

    // These only add detail. Any two file patterns can meet in some path, so there most would be noise.
    for (const Step step : std::span(all_steps).first(is_file(region.kind) ? 1 : all_steps.size())) {
      if (step == told) continue;
      analysis::Budget share(steps_per_further_step, budget_);
      const Witness further = find_step(region, edit, step, share);
      if (further.is_found()) tell_verdict(further.example, cause, edit);
    }
  }

  // Without a step, any will do.
  Witness find_step(const Region& region, const Edit* edit, std::optional<Step> step, analysis::Budget& budget) {
    const analysis::Question question = verdict_question(region, step);
    if (edit != nullptr && is_file(region.kind)) return find_among_files(search_, *edit, region, question, budget);
    return search_.find(region, question, budget);
  }

  std::vector<Verdicts> verdicts(std::size_t side, const Region& region, const Near& near,
                                 std::span<const Lean> leans) {
    std::vector<Verdicts> each;
    for (const Lean lean : leans)
      each.push_back(search_.model(side).verdicts(analysis::subject_of(region.kind), near[side], lean));
    return each;
  }

  analysis::Question verdict_question(const Region& region, std::optional<Step> step) {
    const auto goal = [this, &region, step](const Near& near, std::span<const Lean> leans) {
      const Verdicts strict = verdicts(strict_, region, near, leans.first(1)).front();
      const std::vector<Verdicts> loose = verdicts(loose_, region, near, leans);
      const Formula from_deny = falls_below(logic_, Verdict::deny, strict, loose);
      const Formula to_allow = falls_below(logic_, Verdict::ask, strict, loose);
      // What shell text alone shows is worth telling only if it is a loosening, and all that there is.
      const Formula counts = loosens() && !step ? Formula::always : !search_.space().in_shell_text();
      if (!step) return logic_.all({counts, logic_.any({from_deny, to_allow})});
      return logic_.all({counts, step->strict == Verdict::deny ? from_deny : is_ask(strict),
                         step->loose == Verdict::allow ? to_allow : is_ask(loose.front())});
    };
    const auto confirms = [this, step](const Example& example) {
      const std::optional<Decisions> both = decisions(example);
      return both && (step ? step_of(*both) == step : step_of(*both).strict > step_of(*both).loose);
    };
    return {goal, confirms};
  }

  void find_approvers(const Region& region, const Edit& edit, const KeyQuorum& quorum) {
    const Rule* rule = edit.rules.at(strict_);
    const auto keeps_it = [&](const Rule* other) { return demands(*other, *policies_.at(loose_), quorum); };
    const auto goal = [&](const Near& near, std::span<const Lean> leans) {
      const Verdicts strict = verdicts(strict_, region, near, leans.first(1)).front();
      const std::vector<Verdicts> loose = verdicts(loose_, region, near, leans);
      std::vector<Formula> parts{asks_where(strict, [&](const Rule* other) { return other == rule; }), !strict.deny,
                                 is_ask(loose.front())};
      for (const Verdicts& reading : loose) parts.insert(parts.end(), {!reading.deny, !asks_where(reading, keeps_it)});
      return logic_.all(std::move(parts));
    };
    const auto confirms = [&](const Example& example) {
      const std::optional<Decisions> both = decisions(example);
      return both && step_of(*both) == Step{Verdict::ask, Verdict::ask} &&
             std::ranges::count(both->at(strict_).rules, rule) != 0 &&
             std::ranges::none_of(both->at(loose_).rules, keeps_it);
    };
    const Witness witness = search_.find(region, {goal, confirms}, budget_);
    findings_.add_doubt(cause_of(edit), witness.status, loosens());
    if (!witness.is_found()) return;

    const Decisions both = decisions(witness.example).value();
    const Rule* edited = first_edited(both[new_side]);
    findings_.add({Kind::approvers, loosens(), "", approvers_text(both[old_side].rules),
                   approvers_text(both[new_side].rules),
                   edited != nullptr && loosens() ? Cause{edited->origin} : cause_of(edit), witness.example});
  }

  Formula is_ask(const Verdicts& of) { return logic_.but_not(of.at_least_ask, of.deny); }

  Formula asks_where(const Verdicts& of, const std::function<bool(const Rule*)>& counts) {
    std::vector<Formula> parts;
    for (const analysis::RuleMatch& ask : of.asks) {
      if (counts(ask.rule)) parts.push_back(ask.holds);
    }
    return logic_.any(std::move(parts));
  }

  std::optional<Decisions> decisions(const Example& example) {
    std::optional<Decision> before = analysis::check(*policies_[old_side], example, search_.space().now());
    std::optional<Decision> after = analysis::check(*policies_[new_side], example, search_.space().now());
    if (!before || !after) return std::nullopt;
    return Decisions{std::move(*before), std::move(*after)};
  }

  Step step_of(const Decisions& both) const { return {both.at(strict_).verdict, both.at(loose_).verdict}; }

  const Rule* first_edited(const Decision& decision) const {
    const auto found = std::ranges::find_if(decision.rules, [&](const Rule* rule) { return edited_.contains(rule); });
    return found != decision.rules.end() ? *found : nullptr;
  }

  // An edited rule that decides is responsible, and a new one before an old one. Otherwise it is what was searched.
  Step tell_verdict(const Example& example, const Cause& searched, const Edit* edit) {
    const Decisions both = decisions(example).value();
    Change change{Kind::verdict,
                  loosens(),
                  "",
                  std::string(name_of(both[old_side].verdict)),
                  std::string(name_of(both[new_side].verdict)),
                  searched,
                  example};
    bool is_aside = edit != nullptr && edit->part == Edit::Part::listing;
    for (const std::size_t side : {new_side, old_side}) {
      const Rule* own = edit != nullptr ? edit->rules.at(side) : nullptr;
      if (std::ranges::count(both.at(side).rules, own) != 0) break;
      if (const Rule* other = first_edited(both.at(side))) {
        change.cause = {other->origin, side == old_side};
        is_aside = true;
        break;
      }
    }
    if (is_aside) {
      findings_.add_aside(std::move(change));
    } else {
      findings_.add(std::move(change));
    }
    return step_of(both);
  }

  Policies policies_;
  std::vector<Edit> edits_;
  std::set<const Rule*> edited_;
  analysis::Search search_;
  analysis::Logic& logic_;
  analysis::Budget budget_;
  Findings findings_;
  std::size_t strict_ = old_side;
  std::size_t loose_ = new_side;
};

}  // namespace

Report compare_actions(const Policy& before, const Policy& after, Time now, std::uint64_t budget) {
  return Comparison({&before, &after}, now, budget).run();
}

}  // namespace postern::policy::diff
