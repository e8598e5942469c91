#include "policy/compile/rules.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>
#include <sodium.h>

#include "grammar/text/text.h"
#include "policy/compile/matchers.h"
#include "policy/ir/fields.h"
#include "policy/ir/hub_approvers.h"
#include "policy/ir/names.h"
#include "policy/ir/settings.h"

namespace postern::policy {
namespace {

namespace syntax = grammar::gate;
using grammar::BadValue;

void refuse_repeats(const std::vector<syntax::Clause>& clauses, Scope& scope) {
  std::set<std::string_view> seen;
  for (const syntax::Clause& clause : clauses) {
    const std::string& keyword = clause.keyword.text;
    if (keyword != "by" && keyword != "record" && !seen.insert(keyword).second) {
      scope.error(clause.keyword.span, fmt::format("`{}` is given twice", keyword));
    }
  }
}

std::optional<Time> compile_until(const syntax::Word& date, Scope& scope) {
  std::optional<Time> until;
  scope.attempt(date.span, [&] { until = parse_date(date.text); });
  return until;
}

Quorum compile_quorum(const syntax::Clause& clause, const std::vector<std::string_view>& approvers, Scope& scope) {
  std::set<std::string> people;
  for (const syntax::Word& word : clause.values) {
    scope.expand(word, [&](const Value& value) {
      people.emplace(value.text);
      if (std::ranges::find(approvers, value.text) == approvers.end()) {
        scope.unknown(value.location(), "approver", value.text, approvers);
      }
    });
  }

  const std::string& count = clause.value->text;
  const std::uint64_t needed = grammar::whole_number(count).value_or(0);
  if (needed == 0) {
    scope.error(clause.value->span, fmt::format("`{}` is not a number of people", count));
  } else if (needed > people.size() && (!people.empty() || !scope.diagnostics().has_errors())) {
    scope.error(clause.value->span, fmt::format("this needs {} approvers, and names {}", needed, people.size()));
  }
  return {static_cast<unsigned>(needed), {people.begin(), people.end()}};
}

// Why the clause cannot stand on the rule.
std::optional<std::string_view> objection_to(std::string_view keyword, const Rule& rule) {
  if (keyword == "private" && rule.verdict == Verdict::deny)
    return "a `deny` cannot be `private`: it covers every address";
  if (keyword == "private" && !is_network(rule.kind)) return "only network rules can be `private`";
  if (keyword == "by" && rule.verdict != Verdict::ask) return "only an `ask` has approvers";
  if (keyword == "until" && rule.verdict != Verdict::allow) return "only an `allow` or a waiver can have an end date";
  return std::nullopt;
}

void add_clause(Rule& rule, const syntax::Clause& clause, const std::vector<std::string_view>& approvers,
                Scope& scope) {
  const std::string& keyword = clause.keyword.text;
  if (const auto objection = objection_to(keyword, rule)) {
    scope.error(clause.keyword.span, std::string(*objection));
  } else if (keyword == "because") {
    rule.reason = clause.value->text;
  } else if (keyword == "private") {
    rule.reaches_private = true;
  } else if (keyword == "until") {
    rule.until = compile_until(*clause.value, scope);
  } else if (keyword == "by") {
    rule.quorums.push_back(compile_quorum(clause, approvers, scope));
  } else {
    const auto fields = scope.parse_all(clause.values, [&](auto text) { return parse_field_of(rule.kind, text); });
    rule.recorded_fields.insert(rule.recorded_fields.end(), fields.begin(), fields.end());
  }
}

// An OpenSSH public key without its comment.
std::string parse_key(std::string_view text) {
  using namespace std::string_view_literals;
  constexpr auto header = "\0\0\0\x0bssh-ed25519\0\0\0\x20"sv;
  const auto words = grammar::split(text, " ");
  std::array<char, header.size() + crypto_sign_PUBLICKEYBYTES> blob{};
  std::size_t size = 0;
  if (words.size() < 2 || words[0] != "ssh-ed25519" ||
      sodium_base642bin(reinterpret_cast<unsigned char*>(blob.data()), blob.size(), words[1].data(), words[1].size(),
                        nullptr, &size, nullptr, sodium_base64_VARIANT_ORIGINAL) != 0 ||
      size != blob.size() || !std::string_view(blob.data(), size).starts_with(header)) {
    throw BadValue("this is not an SSH Ed25519 public key", "put the line of id_ed25519.pub in double quotes");
  }
  return fmt::format("{} {}", words[0], words[1]);
}

}  // namespace

Rule compile_rule(const syntax::Rule& written, const std::vector<std::string_view>& approvers, Scope& scope) {
  Rule rule{.name = written.name ? written.name->text : "",
            .verdict = named<Verdict>(written.verdict.text).value(),
            .kind = named<RuleKind>(written.action.text).value()};
  rule.matcher = compile_matcher(written.matcher, {rule.kind, rule.verdict}, scope);
  for (const syntax::Matcher& exception : written.exceptions) {
    rule.exceptions.push_back({compile_matcher(exception, {rule.kind, rule.verdict, true}, scope)});
  }
  refuse_repeats(written.clauses, scope);
  for (const syntax::Clause& clause : written.clauses) add_clause(rule, clause, approvers, scope);

  if (rule.verdict == Verdict::allow && (rule.kind == RuleKind::read || rule.kind == RuleKind::tool)) {
    scope.warning(written.action.span,
                  fmt::format("`allow {}` changes nothing: it is the default", written.action.text),
                  "a deny always wins; narrow one with `except` or `waive`");
  }
  return rule;
}

Exception compile_waiver(const syntax::Waiver& written, const Rule& waived, Scope& scope) {
  Exception exception{compile_matcher(written.matcher, {waived.kind, waived.verdict, true}, scope), Waiver{}};
  refuse_repeats(written.clauses, scope);
  for (const syntax::Clause& clause : written.clauses) {
    if (clause.keyword.text == "because") {
      exception.waiver->reason = clause.value->text;
    } else if (clause.keyword.text == "until") {
      exception.waiver->until = compile_until(*clause.value, scope);
    } else {
      scope.error(clause.keyword.span, "a waiver has only `until` and `because`");
    }
  }
  return exception;
}

Approver compile_approver(const syntax::Approver& written, Scope& scope) {
  Approver approver{written.name.text};
  scope.check_name(written.name);
  scope.attempt(written.key.span, [&] { approver.key = parse_key(written.key.text); });
  return approver;
}

Approver compile_hub_approver(const syntax::Approver& written, Scope& scope) {
  const std::string& key = written.key.text;
  if (key != no_key && !key.starts_with("passkey ")) return compile_approver(written, scope);
  scope.check_name(written.name);
  if (key == no_key) return {written.name.text};
  if (grammar::split(key, " ").size() != 3 || key.find(',') != std::string::npos) {
    scope.error(written.key.span, "this is not a passkey", "it is written `passkey SITE BASE64`");
  }
  return {written.name.text, key};
}

HostPattern parse_credential_host(std::string_view text) {
  HostPattern host = parse_host_pattern(text);
  if (std::holds_alternative<HostPattern::Any>(host.hosts)) throw BadValue("a credential cannot be for every host");
  if (host.ports.empty()) host.ports = {443};
  return host;
}

Credential compile_credential(const syntax::Credential& written, Scope& scope) {
  scope.attempt(written.name.span, [&] { check_variable_name(written.name.text); });
  const auto parse_place = [](std::string_view text) {
    std::string name = parse_field(text);
    if (source_of(name) == FieldSource::head || name.starts_with("body.")) return name;
    throw BadValue("a credential can stand only in a header, the query or the body");
  };
  return {written.name.text, scope.parse_all(written.hosts, parse_credential_host),
          scope.parse_all(written.fields, parse_place), written.only};
}

}  // namespace postern::policy
