#include <cstdlib>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/colour.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/policy_flags.h"
#include "grammar/text/text.h"
#include "policy/decide/explain.h"
#include "policy/query/query.h"
#include "policy/shell/judgement.h"

namespace postern::cli {
namespace {

using grammar::printable;
using policy::Verdict;

constexpr int would_ask = 3;

struct Options {
  PolicyFlags policy;
  std::optional<std::string> agent;
  bool json = false;
  std::vector<std::string> query;
};

void print_text(const policy::Answer& answer) {
  const policy::Decision& decision = answer.decision;
  const policy::Explanation explanation = explain(answer.action, decision);
  fmt::print("{}: {}\n", coloured_for(stdout, name_of(decision.verdict)), printable(describe(answer.action)));
  if (const auto* file = std::get_if<policy::FileAction>(&answer.action.subject); file && file->paths.size() > 1) {
    fmt::print("  which leads to {}\n", printable(file->paths.back()));
  }
  if (decision.rules.empty()) fmt::print("  {}\n", explanation.cause);
  for (const policy::Rule* rule : decision.rules) {
    std::string_view text = rule->origin.text;
    if (!rule->name.empty() && text.starts_with(rule->name + ": ")) text.remove_prefix(rule->name.size() + 2);
    fmt::print("  {}: {}\n", cite(*rule), printable(text));
    if (!rule->reason.empty()) fmt::print("    because: {}\n", printable(rule->reason));
  }
  if (decision.needs_inspection) {
    fmt::print("  This connection is not relayed unread: each HTTP request on it gets its own verdict.\n");
  } else if (!explanation.next_step.empty()) {
    fmt::print("  {}\n", explanation.next_step);
  }
}

void print_text(const policy::shell::Judgement& judgement) {
  fmt::print("{}{}: ", coloured_for(stdout, name_of(judgement.verdict)), judgement.unsure ? " (unsure)" : "");
  if (!judgement.finding) return fmt::print("no rule forbids anything that it does\n");
  const policy::shell::Finding& finding = *judgement.finding;
  fmt::print("{}\n{}", finding.cause, excerpt(finding.word));
  for (const std::string& step : finding.trail) fmt::print("      = {}\n", step);
  if (judgement.verdict != Verdict::allow && !finding.next_step.empty()) fmt::print("  {}\n", finding.next_step);
}

nlohmann::json as_json(const policy::Answer& answer) {
  const policy::Decision& decision = answer.decision;
  nlohmann::json rules = nlohmann::json::array();
  for (const policy::Rule* rule : decision.rules) rules.push_back(rule_json(*rule));
  return {{"verdict", name_of(decision.verdict)},
          {"unsure", false},
          {"rules", std::move(rules)},
          {"basis", name_of(decision.basis)},
          {"action", describe(answer.action)},
          {"inspected", decision.needs_inspection}};
}

nlohmann::json as_json(const policy::shell::Judgement& judgement) {
  const auto& finding = judgement.finding;
  nlohmann::json result{{"rules", nlohmann::json::array()}};
  if (finding && finding->answer) result = as_json(*finding->answer);
  result["verdict"] = name_of(judgement.verdict);
  result["unsure"] = judgement.unsure;
  if (!finding) return result;
  const grammar::Span& span = finding->word.span;
  result["cause"] = finding->cause;
  result["word"] = {{"line", span.line}, {"column", span.column}, {"length", span.length}};
  result["trail"] = finding->trail;
  return result;
}

template <typename Result>
int report(const Result& result, Verdict verdict, const Options& options) {
  if (options.json) {
    print_json(as_json(result));
  } else {
    print_text(result);
  }
  if (verdict == Verdict::ask) return would_ask;
  return verdict == Verdict::allow ? exit_status::fine : exit_status::findings;
}

int check_shell(const policy::Policy& policy, const policy::Query& query, policy::Surroundings here,
                const Options& options) {
  policy::Givens givens = read_givens(query);
  here.time = givens.time.value_or(here.time);
  const policy::shell::Question question{
      .text = query.words.front(), .folder = here.roots.workspace, .fields = std::move(givens.fields)};
  const policy::shell::Judgement judgement = policy::shell::judge(policy, question, here);
  return report(judgement, judgement.verdict, options);
}

int check(const Options& options) {
  policy::Query query = policy::parse_query(options.query);
  if (options.agent) query.givens.emplace_back("agent", *options.agent);
  const policy::Places places = options.policy.places();
  const policy::Loaded loaded = load_policy(places);
  const char* search_path = std::getenv("PATH");
  const policy::Surroundings here{policy::real_file_system(), places.roots, search_path != nullptr ? search_path : "",
                                  policy::now()};

  if (query.kind == "shell") return check_shell(*loaded.policy, query, here, options);
  const policy::Answer answer = policy::answer(*loaded.policy, query, here);
  return report(answer, answer.decision.verdict, options);
}

}  // namespace

void add_check(Command& postern) {
  const auto options = std::make_shared<Options>();
  Command& command = postern.subcommand("check", "Say what the policy would decide, and why");
  options->policy.add_to(command);
  command.option("--agent", "NAME", options->agent, "The same as `given agent = NAME`")
      .flag("--json", options->json, "Print JSON")
      .words("QUERY...", options->query, [](const std::string& kind) { return kind == "exec"; })
      .footer(R"(Queries:
  connect HOST:PORT    http METHOD URL    fetch HOST/REPO    push HOST/REPO REF
  read PATH            write PATH         exec WORDS...      tool NAME
  shell TEXT
Each may end in: given FIELD = VALUE [and FIELD = VALUE]...

Exit status: 0 allow, 1 deny, 3 ask, 2 unusable policy or query.

Examples:
  postern check http GET https://api.github.com/user
  postern check shell 'cd src && cat ../.env'
  postern check --json exec git push -f)")
      .runs([options] { return check(*options); });
}

}  // namespace postern::cli
