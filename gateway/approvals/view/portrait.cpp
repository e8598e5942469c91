#include "gateway/approvals/view/portrait.h"

#include <algorithm>

#include <fmt/core.h>

#include "audit/record/moment.h"
#include "gateway/approvals/view/masking.h"
#include "gateway/evidence/secret_fields.h"
#include "grammar/text/text.h"
#include "policy/decide/explain.h"

namespace postern::gateway {
namespace {

constexpr std::size_t max_text = 8 << 10;
constexpr std::size_t max_details = 200;
constexpr std::size_t max_body_lines = 200;

std::string shown(std::string_view text) {
  if (text.size() <= max_text) return grammar::printable(text);
  return fmt::format("{}<and {} more bytes, which are not shown>", grammar::printable(text.substr(0, max_text)),
                     text.size() - max_text);
}

// Quoted as for a shell, so that one word cannot pass for two.
std::string quoted_if_spaced(std::string_view word) {
  return !word.empty() && word.find_first_of(" \t\n'\"\\") == npos ? std::string(word) : grammar::single_quoted(word);
}

std::string headline_of(const policy::Action& action) {
  const auto* exec = std::get_if<policy::ExecAction>(&action.subject);
  if (exec == nullptr) return with_secrets_masked(policy::describe(action));
  std::string text = "exec";
  std::string_view previous;
  for (const std::string& word : exec->words) {
    const bool is_secret = is_secret_argument(previous, word) && !could_hold_command(word);
    text += " " + (is_secret ? mask(word) : quoted_if_spaced(with_secrets_masked(word, Masked::command)));
    previous = word;
  }
  return text;
}

// The fields that rules looked at come first, since they may lie past the part of a body that is shown.
void add_fields(const Ruling& ruling, Showing& showing) {
  for (const auto& [name, values] : ruling.action.fields.values) {
    if (name == "agent" || std::ranges::count(ruling.decision.fields, name) == 0) continue;
    for (const std::string& value : values) {
      const bool is_secret = is_secret_field(*ruling.policy->ir, name);
      showing.details.emplace_back("field", name + " = " + (is_secret ? mask(value) : masked_value(name, value)));
    }
  }
}

Showing showing_of(const Attempt& attempt) {
  const Showing& given = attempt.particulars.showing;
  Showing showing{.headline = given.headline, .body = given.body};
  for (const Ruling& ruling : attempt.rulings) {
    if (showing.headline.empty()) {
      showing.headline = headline_of(ruling.action) + given.suffix;
    } else if (!ruling.hook) {
      showing.details.emplace_back(needs_approval(ruling) ? "asks" : "with", headline_of(ruling.action));
    }
    const auto* exec = std::get_if<policy::ExecAction>(&ruling.action.subject);
    if (exec != nullptr && !ruling.hook && !exec->paths.empty())
      showing.details.emplace_back("program", exec->paths.back());
    if (needs_approval(ruling)) add_fields(ruling, showing);
  }
  showing.details.insert(showing.details.end(), given.details.begin(), given.details.end());
  if (showing.details.size() > max_details) {
    const std::size_t rest = showing.details.size() - max_details;
    showing.details.resize(max_details);
    showing.details.emplace_back("and", fmt::format("{} more lines, which are not shown", rest));
  }
  return showing;
}

// Blank lines are left out, and many lines become one, so that a body cannot push the action off the screen.
std::vector<std::string> lines_of(std::string_view body) {
  const std::vector<std::string_view> lines = grammar::split(body, "\n");
  if (lines.size() > max_body_lines) return {grammar::printable(body)};
  std::vector<std::string> escaped(lines.size());
  std::ranges::transform(lines, escaped.begin(), grammar::printable);
  return escaped;
}

}  // namespace

RequestView portray(const Attempt& attempt) {
  const Showing showing = showing_of(attempt);
  const Ruling& first = attempt.rulings.front();
  RequestView view{.record = first.held->stored,
                   .action = shown(showing.headline),
                   .body = lines_of(showing.body),
                   .cause = refusal_of(first).value().cause,
                   .requested = audit::moment_now(),
                   .needs = attempt.terms.needs,
                   .can_be_met = attempt.terms.can_be_met(),
                   .needs_hub_approver = attempt.terms.needs_hub_approver};
  for (const auto& [label, value] : showing.details) view.details.emplace_back(label, shown(value));
  std::vector<const policy::Rule*> listed;
  for (const Ruling& ruling : attempt.rulings) {
    for (const policy::Rule* rule : ruling.decision.rules) {
      if (rule->verdict != policy::Verdict::ask || std::ranges::count(listed, rule) > 0) continue;
      if (!listed.empty())
        view.cause += "; " + policy::explain(ruling.action, {rule->verdict, policy::Basis::rules, {rule}}).cause;
      listed.push_back(rule);
      view.rules.push_back({rule->name, shown(rule->origin.file), rule->origin.line, shown(rule->reason)});
    }
  }
  return view;
}

}  // namespace postern::gateway
