#include "policy/lint/lint.h"

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include <fmt/core.h>

#include "cli/colour.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/standalone_flags.h"
#include "gateway/gate/gaps.h"
#include "grammar/text/text.h"
#include "policy/lint/output.h"

namespace postern::cli {
namespace {

namespace lint = policy::lint;
using grammar::BadValue;
using Findings = std::vector<lint::Finding>;

struct Options {
  StandaloneFlags layers;
  std::optional<std::string> format;
  std::optional<std::string> backend;
  std::optional<std::string> explain;
  std::vector<std::string> ignored;
  bool json = false;
  bool strict = false;
  bool trusted = false;
  bool all = false;
  std::vector<std::string> paths;
};

// The position of `word` among `choices`.
std::size_t choose(std::string_view what, std::string_view word, const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, word);
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  throw BadValue(fmt::format("there is no {} named `{}`", what, word), grammar::suggest(word, choices));
}

lint::Code code_of(std::string_view name) {
  if (const auto code = lint::code_named(name)) return *code;
  throw BadValue(fmt::format("there is no finding named `{}`", name), lint::suggest_code(name));
}

bool is_error(const lint::Finding& finding) { return finding.diagnostic.severity == grammar::Severity::error; }

std::string with_summary(const Findings& findings) {
  if (findings.empty()) return "No findings.\n";
  const auto errors = static_cast<std::size_t>(std::ranges::count_if(findings, is_error));
  const auto count = [](std::size_t n, std::string_view what) {
    return fmt::format("{} {}{}", n, what, n == 1 ? "" : "s");
  };
  return fmt::format("{}{}, {}. For more on a code: postern lint --explain {}\n", as_text(findings),
                     count(errors, "error"), count(findings.size() - errors, "warning"),
                     info_of(findings.front().code).name);
}

Findings find_all(const Options& options) {
  if (options.paths.empty()) throw BadValue("name the files or folders to lint", "for example: postern lint .postern");
  constexpr std::array walls{gateway::Wall::sandbox, gateway::Wall::container, gateway::Wall::microvm,
                             gateway::Wall::proxy_only, gateway::Wall::unconfined};
  const gateway::Wall wall = walls.at(choose("backend", options.backend.value_or("sandbox"),
                                             {"sandbox", "container", "microvm", "proxy", "unconfined"}));
  const lint::Options how{policy::now(), [wall](const policy::Policy& each) { return find_gaps(each, wall); },
                          options.trusted, !options.all};
  std::set<lint::Code> ignored;
  for (const std::string& name : options.ignored) ignored.insert(code_of(name));

  Findings all;
  std::set<std::string> seen;  // Several policies may include one file.
  for (const policy::Standalone& loaded :
       load_each_standalone({options.paths.begin(), options.paths.end()}, options.layers.options())) {
    for (lint::Finding& finding : lint::lint(loaded, how)) {
      const auto& [source, span] = finding.diagnostic.location;
      const std::string key =
          fmt::format("{}:{}:{}:{}", source->name(), span.line, span.column, finding.diagnostic.message);
      if ((is_error(finding) || !ignored.contains(finding.code)) && seen.insert(key).second)
        all.push_back(std::move(finding));
    }
    if (loaded.diagnostics.has_dropped_some()) {
      fmt::print(stderr, "postern: {} has more problems than are shown\n", grammar::printable(loaded.path.string()));
    }
  }
  return all;
}

int run_lint(const Options& options) {
  if (options.explain) {
    const lint::CodeInfo& info = info_of(code_of(*options.explain));
    print_exactly(fmt::format("{}: {}\n\n{}", info.name, info.summary, info.explanation));
    return exit_status::fine;
  }
  if (options.json && options.format.value_or("json") != "json") throw BadValue("`--json` and `--format` disagree");
  constexpr std::array writers{with_summary, lint::as_json, lint::as_annotations, lint::as_sarif};
  const auto write = writers.at(
      choose("format", options.format.value_or(options.json ? "json" : "text"), {"text", "json", "github", "sarif"}));
  const Findings findings = find_all(options);
  print_exactly(write == with_summary ? coloured_for(stdout, write(findings)) : write(findings));

  const auto is_unreadable = [](const lint::Finding& each) {
    return is_error(each) && each.diagnostic.location.span.line == 0;
  };
  if (std::ranges::any_of(findings, is_unreadable)) return exit_status::bad_input;
  const bool fails = options.strict ? !findings.empty() : std::ranges::any_of(findings, is_error);
  return fails ? exit_status::findings : exit_status::fine;
}

}  // namespace

void add_lint(Command& postern) {
  const auto options = std::make_shared<Options>();
  Command& command = postern.subcommand("lint", "Find mistakes and risks in policies");
  options->layers.add_to(command);
  command.flag("--strict", options->strict, "Exit 1 on warnings too")
      .option("--format", "FORMAT", options->format, "text, json, github (annotations) or sarif")
      .flag("--json", options->json, "The same as --format json")
      .option("--backend", "NAME", options->backend,
              "What will enforce the policy: sandbox, container, microvm, proxy or unconfined")
      .flag("--trusted", options->trusted, "Take a policy in .postern/ as pinned by `postern trust`")
      .flag("--all", options->all, "Show each of many like warnings in a settings file")
      .option("--ignore", "CODE", options->ignored, "Leave out these warnings; may be repeated")
      .option("--explain", "CODE", options->explain, "Say what a code means and what to do about it")
      .words("PATH...", options->paths, [](const std::string& /*first*/) { return false; })
      .footer(R"(Each .gate or settings .json file is checked alone, with the built-in rules. A folder stands
for the policies below it. This machine's own layers and files play no part.

To silence a warning, put this above its statement:  # lint-ignore CODE: REASON

Exit status: 0 no errors, 1 errors (or warnings, with --strict), 2 a file cannot be read.

Examples:
  postern lint .postern .claude/settings.json
  postern lint --strict --format github --layer managed=company teams/
  postern lint --explain shadowed)")
      .runs([options] { return run_lint(*options); });
}

}  // namespace postern::cli
