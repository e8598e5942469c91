#include "policy/diff/findings.h"

#include <algorithm>

#include "policy/load/settings_files.h"

namespace postern::policy::diff {
namespace {

constexpr std::size_t most_per_statement = 20;

}  // namespace

Findings::Statement Findings::statement_of(const Cause& cause) {
  return {cause.is_in_old, cause.origin.file, cause.origin.line, cause.origin.text};
}

bool Findings::has_like(const Change& change) const {
  const auto told = positions_.find({statement_of(change.cause), change.loosens});
  return told != positions_.end() && std::ranges::any_of(told->second, [&](std::size_t position) {
           const Change& other = report_.changes[position];
           return other.from == change.from && other.to == change.to;
         });
}

void Findings::add(Change change) {
  // One entry of a settings file becomes several patterns that say nearly the same.
  if ((change.kind == Kind::approvers || is_settings_file(change.cause.origin.file)) && has_like(change)) return;
  if (!examples_.emplace(change.kind, change.example.value().words).second) return;
  positions_[{statement_of(change.cause), change.loosens}].push_back(report_.changes.size());
  report_.changes.push_back(std::move(change));
}

void Findings::add_doubt(const Cause& cause, analysis::Witness::Status status, bool would_loosen) {
  const bool out_of_budget = status == analysis::Witness::Status::out_of_budget;
  report_.may_lack_tightenings = report_.may_lack_tightenings || (out_of_budget && !would_loosen);
  if (!would_loosen || (!out_of_budget && status != analysis::Witness::Status::unconfirmed)) return;
  if (doubted_.insert(statement_of(cause)).second) report_.undecided.push_back({cause, out_of_budget});
}

bool Findings::cuts_short(const Cause& cause, bool loosens) {
  const auto told = positions_.find({statement_of(cause), loosens});
  if (told == positions_.end() || told->second.size() < most_per_statement) return false;
  report_.changes[told->second.back()].has_more = true;
  return true;
}

Report Findings::take() {
  for (Change& change : aside_) {
    if (!has_like(change)) add(std::move(change));
  }
  return std::move(report_);
}

}  // namespace postern::policy::diff
