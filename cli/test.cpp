#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/os/file.h"
#include "cli/colour.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/standalone_flags.h"
#include "grammar/text/text.h"
#include "policy/expect/junit.h"
#include "policy/load/settings_files.h"

namespace postern::cli {
namespace {

namespace fs = std::filesystem;
using grammar::printable;
using nlohmann::json;
using policy::TestResult;

struct Options {
  StandaloneFlags layers;
  std::optional<std::string> junit;
  bool json = false;
  std::vector<std::string> paths;
};

// A settings file can hold no expectation, so it joins the policies that are named with it.
std::vector<policy::Standalone> load(const Options& options) {
  if (options.paths.empty()) {
    throw grammar::BadValue("name the files or folders to test", "for example: postern test .postern");
  }
  policy::StandaloneOptions how = options.layers.options();
  std::vector<fs::path> paths;
  for (const std::string& path : options.paths)
    (policy::is_settings_file(path) ? how.beside : paths).emplace_back(path);
  if (paths.empty()) paths.swap(how.beside);
  return load_each_standalone(paths, how);
}

void print_text(const TestResult& result) {
  const std::string name = printable(result.subject->path.string());
  if (!result.subject->policy) return fmt::print("{}: not tested, because it has errors\n", name);
  if (result.trials.empty()) return fmt::print("{}: no expectations\n", name);
  for (const policy::Trial& trial : result.trials) {
    if (!trial.passed()) fmt::print("{}", render_failure(trial));
  }
  fmt::print("{}: {} passed, {} failed\n", name, result.trials.size() - result.failures(), result.failures());
  if (!result.unreached.empty()) fmt::print("  No expectation reaches:\n");
  for (const policy::Rule* rule : result.unreached) {
    fmt::print("    {}:{}: {}\n", printable(rule->origin.file), rule->origin.line, printable(rule->origin.text));
  }
}

json as_json(const std::vector<const policy::Rule*>& rules) {
  json list = json::array();
  for (const policy::Rule* rule : rules) list.push_back(rule_json(*rule));
  return list;
}

json as_json(const TestResult& result) {
  json expectations = json::array();
  for (const policy::Trial& trial : result.trials) {
    expectations.push_back({{"file", trial.location.source->name()},
                            {"line", trial.location.span.line},
                            {"text", trial.text},
                            {"passed", trial.passed()},
                            {"expected", trial.expected},
                            {"verdict", name_of(trial.verdict)},
                            {"rules", as_json(trial.rules)},
                            {"failure", optional_text(trial.failure)},
                            {"explanation", trial.explanation}});
  }
  return {{"path", result.subject->path.string()},
          {"error", !result.subject->policy},
          {"expectations", std::move(expectations)},
          {"unreached", as_json(result.unreached)}};
}

int test(const Options& options) {
  const std::vector<policy::Standalone> subjects = load(options);
  const policy::Time time = policy::now();
  std::vector<TestResult> results;
  json policies = json::array();
  std::size_t ran = 0;
  std::size_t failed = 0;
  for (const policy::Standalone& subject : subjects) {
    print_diagnostics(render(subject.diagnostics));
    const TestResult& result = results.emplace_back(run_expectations(subject, time));
    ran += result.trials.size();
    failed += result.failures();
    options.json ? policies.push_back(as_json(result)) : print_text(result);
  }
  if (options.json) print_json({{"passed", ran - failed}, {"failed", failed}, {"policies", std::move(policies)}});
  if (options.junit) audit::File(*options.junit, O_WRONLY | O_CREAT | O_TRUNC).write(junit_xml(results));

  if (std::ranges::any_of(subjects, [](const auto& each) { return !each.policy; })) return exit_status::bad_input;
  if (ran == 0)
    fmt::print(stderr, "postern: nothing to run\n  add to a .gate file a line such as: expect deny read .env\n");
  return ran == 0 || failed > 0 ? exit_status::findings : exit_status::fine;
}

}  // namespace

void add_test(Command& postern) {
  const auto options = std::make_shared<Options>();
  Command& command = postern.subcommand("test", "Run the `expect` lines of policies");
  options->layers.add_to(command);
  command.option("--junit", "FILE", options->junit, "Also write the results there, as JUnit XML")
      .flag("--json", options->json, "Print JSON")
      .words("PATH...", options->paths, [](const std::string& /*first*/) { return false; })
      .footer(R"(Each .gate file is tested alone, with the built-in rules and with any settings .json file
that you name too. A folder stands for the policies below it. This machine's own layers
and files play no part.

Exit status: 0 all passed, 1 one failed or there was none, 2 a policy has errors.

Examples:
  postern test .postern
  postern test --layer managed=company --junit report.xml teams/)")
      .runs([options] { return test(*options); });
}

}  // namespace postern::cli
