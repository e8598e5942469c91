#include "gateway/hub/server/rules/publish.h"

#include <cstdio>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "cli/colour.h"
#include "cli/diff.h"
#include "cli/hub/commands.h"
#include "cli/json_output.h"
#include "policy/diff/render.h"
#include "policy/expect/expectations.h"

namespace postern::cli {
namespace {

namespace server = gateway::hub;

struct Options {
  DatabaseFlag database;
  std::string file;
  std::optional<std::string> serial;
  std::optional<std::string> four_eyes;
  bool dry_run = false;
  bool json = false;
};

std::uint64_t least_serial(const Options& options) {
  constexpr std::uint64_t highest = 1'000'000'000'000;
  const std::optional<std::uint64_t> serial = audit::from_decimal(options.serial.value_or("0"));
  if (!serial || *serial > highest) throw grammar::BadValue(fmt::format("--serial takes a number up to {}", highest));
  return *serial;
}

std::optional<bool> four_eyes(const Options& options) {
  if (!options.four_eyes) return std::nullopt;
  if (options.four_eyes != "on" && options.four_eyes != "off") throw grammar::BadValue("--four-eyes takes on or off");
  return options.four_eyes == "on";
}

std::string conclusion(const Options& options, const server::Draft& draft, std::optional<std::uint64_t> serial) {
  if (serial) return fmt::format("Published rule set {}. Gates take it within 10 seconds.", *serial);
  if (options.dry_run) return "Nothing was published, because of --dry-run.";
  return fmt::format("These rules are in force already, as rule set {}.", draft.current.serial);
}

int publish(const Options& options) {
  server::Publication publication{.by = operator_name(), .least_serial = least_serial(options)};
  server::Hub hub = options.database.open();
  const server::Draft draft = server::draft_rule_set(hub, options.file, four_eyes(options));
  print_diagnostics(render(draft.compiled.diagnostics));
  if (!draft.compiled.policy) throw std::runtime_error("the policy has errors, so nothing was published");

  const policy::TestResult tests = run_expectations(draft.compiled, policy::now());
  const std::size_t passed = tests.trials.size() - tests.failures();
  nlohmann::json result{{"published", false}, {"passed", passed}, {"failed", tests.failures()}};
  if (tests.failures() > 0) {
    for (const policy::Trial& trial : tests.trials) {
      if (!trial.passed()) print_diagnostics(render_failure(trial));
    }
    fmt::print(stderr, "postern: {} of {} expectations failed, so nothing was published\n", tests.failures(),
               tests.trials.size());
    if (options.json) print_json(result);
    return exit_status::findings;
  }

  const policy::diff::Report report = server::changes_of(draft);
  result.update(report_json(report));
  publication.changes_json = report_json(report).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  publication.changes_text = as_text(report);
  const auto serial = options.dry_run ? std::nullopt : server::publish(hub, draft, publication);
  result["published"] = serial.has_value();
  result["serial"] = serial.value_or(draft.current.serial);
  options.json
      ? print_json(result)
      : print_exactly(fmt::format("Expectations: {} passed.\nAgainst rule set {}:\n\n{}\n{}\n", passed,
                                  draft.current.serial, publication.changes_text, conclusion(options, draft, serial)));
  return exit_status::fine;
}

}  // namespace

void add_hub_publish(Command& hub) {
  const auto options = std::make_shared<Options>();
  Command& command = hub.subcommand("publish", "Compile, test and sign the rules for every gate");
  options->database.add_to(command);
  command.operand("FILE", options->file, "A .gate file; what it includes and lists goes with it")
      .flag("--dry-run", options->dry_run, "Only test it, and show what would change")
      .option("--four-eyes", "on|off", options->four_eyes,
              "Whether nobody may approve their own run (default: as it is)")
      .option("--serial", "N", options->serial, "Give it at least this serial, after the database was restored")
      .flag("--json", options->json, "Print JSON")
      .footer(
          "Example: postern hub publish fleet.gate --dry-run\n"
          "Exit status: 0 fine, 1 an expectation failed, 2 unusable policy or database.")
      .runs([options] { return publish(*options); });
}

}  // namespace postern::cli
