#include "cli/diff.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/colour.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/standalone_flags.h"
#include "grammar/text/text.h"
#include "policy/diff/render.h"

namespace postern::cli {
namespace {

using policy::diff::Result;

constexpr int undecided = 3;

struct Options {
  StandaloneFlags layers;
  std::string old_path;
  std::string new_path;
  std::optional<std::string> format;
  std::optional<std::string> budget;
  bool json = false;
};

std::string chosen_format(const Options& options) {
  const std::vector<std::string_view> formats{"text", "json", "markdown"};
  std::string format = options.format.value_or(options.json ? "json" : "text");
  if (std::ranges::find(formats, format) == formats.end()) {
    throw grammar::BadValue(fmt::format("`{}` is not a format", format), grammar::suggest(format, formats));
  }
  if (options.json && format != "json") throw grammar::BadValue("`--json` and `--format` disagree");
  return format;
}

std::optional<std::uint64_t> chosen_budget(const Options& options) {
  if (!options.budget) return std::nullopt;
  if (const auto steps = grammar::whole_number(*options.budget)) return steps;
  throw grammar::BadValue(fmt::format("`{}` is not a number of steps", *options.budget), "write one such as 500000000");
}

// Warnings are for `lint`, but one that says a statement is ignored explains why it changes nothing.
std::shared_ptr<const policy::Policy> load(const std::string& path, const Options& options, bool shows_warnings) {
  const policy::Standalone loaded = policy::load_standalone(path, options.layers.options());
  if (!loaded.policy || shows_warnings) print_diagnostics(render(loaded.diagnostics));
  if (!loaded.policy) throw std::runtime_error(fmt::format("{} has errors, so nothing was compared", path));
  return loaded.policy;
}

nlohmann::json as_json(const policy::diff::Cause& cause) {
  nlohmann::json result = origin_json(cause.origin);
  result["side"] = cause.is_in_old ? "old" : "new";
  return result;
}

nlohmann::json as_json(const policy::diff::Change& change) {
  nlohmann::json result = as_json(change.cause);
  result["kind"] = name_of(change.kind);
  result["loosens"] = change.loosens;
  result["from"] = change.from;
  result["to"] = change.to;
  if (!change.name.empty()) result["name"] = change.name;
  if (change.has_more) result["more"] = true;
  if (!change.example) return result;
  result[change.kind == policy::diff::Kind::verdict ? "example" : "action"] = change.example->words;
  if (change.example->workspace_in_home) result["workspace_in_home"] = true;
  return result;
}

int diff(const Options& options) {
  const std::string format = chosen_format(options);
  const std::optional<std::uint64_t> budget = chosen_budget(options);
  const auto before = load(options.old_path, options, false);
  const auto after = load(options.new_path, options, true);

  const policy::diff::Report report = policy::diff::compare(*before, *after, policy::now(), budget);
  if (format == "json") {
    print_json(report_json(report));
  } else {
    print_exactly(format == "text" ? as_text(report) : as_markdown(report));
  }
  if (report.result() == Result::undecided) return undecided;
  return report.result() == Result::loosened ? exit_status::findings : exit_status::fine;
}

}  // namespace

nlohmann::json report_json(const policy::diff::Report& report) {
  nlohmann::json result{{"changes", nlohmann::json::array()}, {"undecided", nlohmann::json::array()}};
  for (const policy::diff::Change& change : report.changes) result["changes"].push_back(as_json(change));
  for (const policy::diff::Undecided& each : report.undecided) {
    result["undecided"].push_back(as_json(each.cause));
    result["undecided"].back()["reason"] = reason_of(each);
  }
  return result;
}

void add_diff(Command& postern) {
  const auto options = std::make_shared<Options>();
  Command& command = postern.subcommand("diff", "Say what a change of policy opens and closes, with examples");
  command.operand("OLD", options->old_path, "A .gate file, a settings file or a layer's folder")
      .operand("NEW", options->new_path, "The same, after the change");
  options->layers.add_to(command);
  command.option("--format", "FORMAT", options->format, "text, json, or markdown for a pull request's comment")
      .flag("--json", options->json, "The same as --format json")
      .option("--budget", "STEPS", options->budget, "How much work to do before giving up")
      .footer(
          R"(It compares what the policies mean, for every action from now on. `postern check` confirms each example.
With a company's boundary as OLD, exit status 0 proves that NEW stays inside it.

Exit status: 0 nothing is loosened, 1 something is, 3 undecided, 2 unusable policy.

Examples:
  postern diff old.gate policy.gate
  postern diff --layer managed=company --format markdown base/.postern .postern)")
      .runs([options] { return diff(*options); });
}

}  // namespace postern::cli
