#include "gateway/report/policy_history.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "audit/encoding/as_json.h"
#include "audit/record/record.h"
#include "gateway/evidence/lenient.h"
#include "gateway/replay/stored.h"
#include "grammar/text/text.h"
#include "policy/compile/from_canonical.h"
#include "policy/diff/diff.h"

namespace postern::gateway::report {
namespace {

using grammar::printable;
using lenient::member;
using lenient::text_of;

constexpr std::size_t most_items_shown = 20;
constexpr std::size_t most_analysed = 100;

std::string joined(const Json& items, const auto& describe, std::string_view separator = ", ") {
  std::string text;
  std::size_t shown = 0;
  for (const Json& item : items) {
    if (shown == most_items_shown) return fmt::format("{} and {} more", text, items.size() - shown);
    text += fmt::format("{}{}", shown++ == 0 ? "" : separator, describe(item));
  }
  return text;
}

std::string plain(const Json& value) { return text_of(value); }

// " WORD a, b", or nothing if there are no items.
std::string clause(std::string_view word, const Json& items) {
  return items.empty() ? "" : fmt::format(" {}{}{}", word, word.empty() ? "" : " ", joined(items, plain));
}

std::string pattern_text(const Json& pattern) {
  if (pattern.contains("host")) {
    const std::string ports = joined(member(pattern, "ports"), plain, "|");
    return fmt::format("{}{}{}{}", text_of(pattern, "host"), ports.empty() ? "" : ":", ports, text_of(pattern, "path"));
  }
  if (const std::string anchor = text_of(pattern, "anchor"); !anchor.empty()) {
    return fmt::format("{}{}{}", anchor == "home" ? "~" : "", anchor == "workspace" ? "." : "",
                       text_of(pattern, "glob"));
  }
  if (pattern.contains("like")) return fmt::format("like \"{}\"", text_of(pattern, "like"));
  if (pattern.contains("tool")) return text_of(pattern, "tool");
  const std::string operands = joined(member(pattern, "operands"), plain, " ");
  return fmt::format("\"{}{}{}\"", text_of(pattern, "program"), operands.empty() ? "" : " ", operands);
}

std::string condition_text(const Json& condition) {
  return fmt::format("{} {}{}{}", text_of(condition, "field"), text_of(condition, "test"),
                     clause("", member(condition, "patterns")), clause("", member(condition, "number")));
}

std::string matcher_text(const Json& matcher) {
  std::string text =
      fmt::format("{} {}{}", clause("", member(matcher, "methods")), joined(member(matcher, "patterns"), pattern_text),
                  clause("to", member(matcher, "refs")));
  for (const Json& flags : member(matcher, "with")) text += clause("with", flags);
  if (matcher.contains("when")) text += " when " + joined(member(matcher, "when"), condition_text, " and ");
  return text + clause("until", member(matcher, "until"));
}

// The log holds the compiled rule, so this only resembles what was written.
std::string rule_text(const Json& rule) {
  std::string text =
      fmt::format("{}{}{} {}{}", text_of(rule, "name"), rule.contains("name") ? ": " : "", text_of(rule, "verdict"),
                  text_of(rule, "action"), matcher_text(member(rule, "match")));
  for (const Json& exception : member(rule, "except")) text += " except" + matcher_text(exception);
  for (const Json& by : member(rule, "by")) {
    text += clause(fmt::format("by {} of", text_of(by, "count")), member(by, "of"));
  }
  return fmt::format("{}{}{}{}{}  ({} layer{})", text, rule.contains("private") ? " private" : "",
                     clause("record", member(rule, "record")), clause("until", member(rule, "until")),
                     clause("because", member(rule, "reason")), text_of(rule, "layer"),
                     rule.contains("tighten_only") ? ", tighten-only" : "");
}

// Each statement's text, by its exact form.
using Statements = std::map<std::string, std::string>;

Statements statements_of(const Json& compiled, bool with_built_in) {
  Statements statements;
  for (const Json& rule : member(compiled, "rules")) {
    if (with_built_in || text_of(rule, "layer") != name_of(policy::Layer::builtin)) {
      statements[rule.dump()] = rule_text(rule);
    }
  }
  for (const Json& credential : member(compiled, "credentials")) {
    statements[credential.dump()] = fmt::format(
        "credential {} for {}{}{}", text_of(credential, "name"), joined(member(credential, "hosts"), pattern_text),
        clause("in", member(credential, "in")), credential.contains("only") ? " only" : "");
  }
  for (const auto& [group, word] : {std::pair{"approvers", "approver"}, {"settings", "set"}}) {
    for (const auto& item : member(compiled, group).items()) {
      statements[fmt::format("{} {} {}", word, item.key(), item.value().dump())] =
          fmt::format("{} {} = {}", word, item.key(), joined(item.value(), plain));
    }
  }
  return statements;
}

Json only_in(const Statements& these, const Statements& others) {
  Json texts = Json::array();
  for (const auto& [form, text] : these) {
    if (!others.contains(form)) texts.push_back(printable(text));
  }
  return texts;
}

void add_meaning(Json& comparison, const std::string& before, const std::string& after, const Json& time) {
  namespace diff = policy::diff;
  const diff::Report report = diff::compare(*policy::from_canonical(before), *policy::from_canonical(after),
                                            std::chrono::floor<std::chrono::seconds>(replay::stored_moment(time)));
  if (report.result() == diff::Result::loosened) comparison["result"] = "loosened";
  if (report.result() == diff::Result::not_loosened) comparison["result"] = "not_loosened";
  for (const diff::Change& change : report.changes) {
    const std::string subject =
        change.example ? change.example->text() : fmt::format("{} {}", name_of(change.kind), change.name);
    comparison["effects"].push_back({{"loosens", change.loosens},
                                     {"subject", printable(subject)},
                                     {"from", printable(change.from)},
                                     {"to", printable(change.to)}});
  }
}

Json comparison_of(audit::Evidence& evidence, const Json& change, bool analyses) {
  const bool is_first = change.at("from").is_null();
  Json comparison{{"result", is_first ? "first" : "undecided"},
                  {"added", Json::array()},
                  {"removed", Json::array()},
                  {"effects", Json::array()}};
  try {
    const auto read = [&](const char* side) {
      return evidence.policy(audit::Hash::from_hex(text_of(change, side)).value());
    };
    const std::string before = is_first ? "{}" : read("from");
    const std::string after = read("to");
    const Statements old_statements = statements_of(audit::as_json(before), !is_first);
    const Statements new_statements = statements_of(audit::as_json(after), !is_first);
    comparison["added"] = only_in(new_statements, old_statements);
    comparison["removed"] = only_in(old_statements, new_statements);
    if (!is_first && analyses) add_meaning(comparison, before, after, change.at("time"));
  } catch (const std::exception& error) {
    comparison["problem"] = printable(error.what());
  }
  return comparison;
}

}  // namespace

// A run is compared with itself, so two that overlap do not look like a change at every record.
void PolicyHistory::take(const Entry& entry) {
  if (entry.type == audit::end_type) policy_of_run_.erase(entry.run);
  const std::string digest = printable(text_of(entry.record, "policy"));
  if (digest.empty()) return;
  const auto run = policy_of_run_.find(entry.run);
  const bool is_known = run != policy_of_run_.end();
  const std::string before = is_known ? run->second : latest_;
  if (is_known || !entry.record.contains("hook")) policy_of_run_[entry.run] = digest;
  if (digest == before) return;
  latest_ = digest;
  changes_.push_back({{"seq", entry.seq.value_or(0)},
                      {"time", printable(entry.time)},
                      {"run", printable(entry.run)},
                      {"agent", printable(entry.agent)},
                      {"user", printable(entry.user)},
                      {"during_run", is_known},
                      {"from", before.empty() ? Json() : Json(before)},
                      {"to", digest}});
}

Json PolicyHistory::describe(audit::Evidence& evidence) const {
  Json changes = changes_;
  Json comparisons = Json::array();
  std::map<std::string, std::size_t> places;
  for (Json& change : changes) {
    // Rules expire, so the same two policies can compare differently on another day.
    const std::string day = text_of(change, "time").substr(0, std::string_view("2027-03-31").size());
    const auto [place, is_new] =
        places.try_emplace(fmt::format("{} {} {}", text_of(change, "from"), text_of(change, "to"), day), places.size());
    if (is_new) comparisons.push_back(comparison_of(evidence, change, comparisons.size() <= most_analysed));
    change["comparison"] = place->second;
  }
  return {{"changes", std::move(changes)}, {"comparisons", std::move(comparisons)}};
}

}  // namespace postern::gateway::report
