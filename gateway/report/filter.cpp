#include "gateway/report/filter.h"

#include <algorithm>

#include <fmt/core.h>

#include "audit/record/record.h"
#include "gateway/evidence/lenient.h"
#include "gateway/report/entry.h"

namespace postern::gateway::report {
namespace {

bool meets(const std::vector<std::string>& wanted, const auto& test) {
  return wanted.empty() || std::ranges::any_of(wanted, test);
}

bool has_rule(const Entry& entry, const std::string& wanted) {
  return std::ranges::any_of(entry.rules, [&](const RuleName& rule) {
    return rule.name == wanted || rule.place == wanted || rule.place.ends_with('/' + wanted);
  });
}

bool has_host(const Entry& entry, std::string_view wanted) {
  return wanted.starts_with("*.") ? entry.host.ends_with(wanted.substr(1)) : entry.host == wanted;
}

}  // namespace

bool Filter::matches(const Entry& entry) const {
  if ((since && entry.time < *since) || (until && entry.time >= *until) || (from && entry.seq < from)) return false;
  return meets(runs, [&](const std::string& run) { return entry.run.starts_with(run); }) &&
         meets(agents, [&](const std::string& agent) { return entry.agent == agent; }) &&
         meets(verdicts, [&](const std::string& verdict) { return entry.verdict == verdict; }) &&
         meets(rules, [&](const std::string& rule) { return has_rule(entry, rule); }) &&
         meets(hosts, [&](const std::string& host) { return has_host(entry, host); });
}

std::string Filter::text() const {
  std::string flags;
  const auto add = [&](std::string_view flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) flags += fmt::format("{}--{} {}", flags.empty() ? "" : " ", flag, value);
  };
  add("run", runs);
  add("agent", agents);
  if (since) add("since", {*since});
  if (until) add("until", {*until});
  if (from) add("from", {std::to_string(*from)});
  add("verdict", verdicts);
  add("rule", rules);
  add("host", hosts);
  return flags;
}

bool Sequels::take(const Entry& entry, bool is_chosen) {
  if (is_chosen && entry.type == "decision" && entry.seq && !lenient::is_agents_prompt(entry.record)) {
    chosen_by_run_[entry.run].insert(*entry.seq);
  }
  const auto run = chosen_by_run_.find(entry.run);
  if (run == chosen_by_run_.end()) return false;
  if (entry.type == audit::end_type) {
    chosen_by_run_.erase(run);
    return false;
  }
  const auto decision = lenient::number_of(entry.record, "decision");
  return decision && run->second.contains(*decision);
}

}  // namespace postern::gateway::report
