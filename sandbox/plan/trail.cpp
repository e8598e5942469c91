#include "sandbox/plan/trail.h"

#include <algorithm>
#include <array>

#include "grammar/text/text.h"
#include "sandbox/plan/judge.h"

namespace postern::sandbox {
namespace {

// The paths of std:protected that take effect with no question asked, and that can have a placeholder.
constexpr auto unprompted = std::to_array<std::string_view>(
    {"/.git/hooks/**", "/.git/config/**", "/.postern/**", "/.claude/**", "/.mcp.json/**", "/.husky/**", "/.npmrc/**",
     "/.yarnrc/**", "/.yarnrc.yml/**", "/.cargo/**", "/.mvn/**", "/.bazelrc/**"});

Claim claim_of(const policy::Rule& rule, const policy::Exception* exception, const policy::FilePattern& pattern) {
  if (rule.layer != policy::Layer::builtin) return Claim::always;
  const bool is_waiver = exception != nullptr && exception->waiver;
  if (is_std_protected(rule) && !is_waiver && std::ranges::count(unprompted, pattern.glob.text()) == 0) {
    return Claim::none;
  }
  // Holding on to .git/hooks where there is no .git would break `git init`.
  return Claim::if_folder_exists;
}

Trail trail_to(std::string_view folder, Effect effect) {
  Trail trail{.effect = effect};
  for (const auto name : grammar::split(folder, "/")) trail.steps.push_back(Step::exactly(name));
  return trail;
}

Trail extended(Trail trail, std::span<const std::string_view> segments, Claim claim) {
  for (const auto segment : segments) {
    const auto crossing = segment.rfind("**");
    if (crossing == std::string_view::npos || segment == "**") {
      trail.steps.push_back(Step::matching(segment));
      continue;
    }
    // Whatever `a**b` matches, `**/*b` matches too.
    trail.steps.push_back(Step::matching("**"));
    trail.steps.push_back(Step::matching(segment.substr(crossing + 1)));
  }
  if (std::ranges::all_of(trail.steps, &Step::is_literal)) trail.claim = claim;
  return trail;
}

// The effect of a rule's own patterns, and that of its exceptions.
std::pair<Effect, Effect> effects_of(const policy::Rule& rule) {
  if (rule.kind == policy::RuleKind::read) return {Effect::hides, Effect::reveals};
  if (rule.verdict == policy::Verdict::allow) return {Effect::grants, Effect::locks};
  return {Effect::locks, Effect::unlocks};
}

// Adds the trails of `exception`, or the rule's own if that is null.
void add_trails(std::vector<Trail>& trails, const policy::Rule& rule, const policy::Exception* exception,
                const policy::Roots& roots) {
  const policy::Matcher& matcher = exception != nullptr ? exception->matcher : rule.matcher;
  const Effect effect = exception != nullptr ? effects_of(rule).second : effects_of(rule).first;
  for (const auto& any_pattern : matcher.patterns) {
    const auto& pattern = std::get<policy::FilePattern>(any_pattern);
    const Claim claim = claim_of(rule, exception, pattern);
    auto segments = grammar::split(pattern.glob.text(), "/");
    while (!segments.empty() && segments.back() == "**") segments.pop_back();
    Trail anchor = trail_to(roots.folder(pattern.anchor), effect);
    anchor.rule = &rule;
    anchor.lifts_rule = exception != nullptr && !exception->waiver && is_std_protected(rule);

    // Whoever denies `config/prod.yaml` means the one at the top above all, even before it exists.
    if (!segments.empty() && segments.front() == "**" && (effect == Effect::hides || effect == Effect::locks)) {
      Trail at_top = extended(anchor, std::span(segments).subspan(1), claim);
      if (at_top.claim != Claim::none) trails.push_back(std::move(at_top));
    }
    trails.push_back(extended(std::move(anchor), segments, claim));
  }
}

std::string_view text_of(const Cursor& cursor) { return cursor.step().text(); }

}  // namespace

bool Step::matches(std::string_view name) const {
  const std::string_view glob = text();
  if (is_literal()) return name == glob;
  if (glob == "*") return true;
  // Nearly every name fails on one of its ends.
  if (name.empty() || (head_ > 0 && name.front() != glob.front())) return false;
  if (tail_ + 1 < glob.size() && name.back() != glob.back()) return false;
  return name.starts_with(glob.substr(0, head_)) && name.ends_with(glob.substr(tail_ + 1)) && glob_.matches(name);
}

bool Trail::protects() const { return rule != nullptr && is_std_protected(*rule); }

std::vector<Trail> lay_trails(std::span<const policy::Rule> rules, const policy::Roots& roots,
                              const std::vector<std::string>& landmarks) {
  std::vector<Trail> trails;
  for (const auto& rule : rules) {
    const bool restates_default = rule.kind == policy::RuleKind::read && rule.verdict == policy::Verdict::allow;
    if (!policy::is_file(rule.kind) || restates_default) continue;
    add_trails(trails, rule, nullptr, roots);
    for (const auto& exception : rule.exceptions) add_trails(trails, rule, &exception, roots);
  }
  for (const auto& landmark : landmarks) {
    trails.push_back(extended(trail_to(landmark, Effect::marks), {}, Claim::if_folder_exists));
  }
  return trails;
}

void Progress::reach(Cursor cursor) {
  if (cursor.at == cursor.trail->steps.size()) {
    ended.push_back(cursor.trail);
  } else {
    advanced.push_back(cursor);
  }
}

Frontier::Frontier(std::vector<Cursor> cursors) {
  // `**` may stand for nothing. It is never a trail's last step.
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    if (cursors[i].step().is_any_depth()) cursors.push_back({cursors[i].trail, cursors[i].at + 1});
  }
  std::ranges::sort(cursors);
  cursors.erase(std::ranges::unique(cursors).begin(), cursors.end());
  for (const Cursor& cursor : cursors) {
    auto& sparse = cursor.step().is_any_depth() ? any_depth_ : wild_;
    (cursor.step().is_literal() ? literal_ : sparse).push_back(cursor);
    is_protected_level_ = is_protected_level_ || (text_of(cursor) == ".git" && cursor.trail->protects());
  }
  std::ranges::copy_if(wild_, std::back_inserter(last_wild_),
                       [](const Cursor& cursor) { return cursor.at + 1 == cursor.trail->steps.size(); });
  for (const Cursor& cursor : literal_) literal_by_text_[text_of(cursor)].push_back(cursor);
}

Progress Frontier::advance(std::string_view name, bool is_file) const {
  Progress progress;
  if (const auto found = literal_by_text_.find(name); found != literal_by_text_.end()) {
    for (const Cursor& cursor : found->second) progress.reach({cursor.trail, cursor.at + 1});
  }
  for (const Cursor& cursor : is_file ? last_wild_ : wild_) {
    if (cursor.step().matches(name)) progress.reach({cursor.trail, cursor.at + 1});
  }
  return progress;
}

}  // namespace postern::sandbox
