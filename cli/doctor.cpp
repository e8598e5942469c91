#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/colour.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/policy_flags.h"
#include "gateway/run/checkup.h"
#include "grammar/text/text.h"
#include "sandbox/terminal/streams.h"

namespace postern::cli {
namespace {

using gateway::Check;

struct DoctorFlags {
  PolicyFlags policy;
  bool json = false;
};

std::string_view name_of(Check::Result result) {
  return std::array{"ok", "warning", "failed"}.at(static_cast<std::size_t>(result));
}

void print_text(const std::vector<Check>& checks) {
  for (const Check& check : checks) {
    std::string heading = fmt::format("{:<9}{}", name_of(check.result), check.name);
    const std::string text = check.detail + "\n" + check.cure;
    for (const std::string_view line : grammar::split(text, "\n")) {
      fmt::print("{:<20}{}\n", std::exchange(heading, ""), grammar::printable(line));
    }
  }
}

void print_as_json(const std::vector<Check>& checks, bool ok) {
  nlohmann::json report{{"ok", ok}};
  for (const Check& check : checks) {
    report["checks"].push_back(
        {{"name", check.name}, {"result", name_of(check.result)}, {"detail", check.detail}, {"cure", check.cure}});
  }
  print_json(report);
}

int doctor(const DoctorFlags& flags) {
  sandbox::fill_standard_streams();
  const policy::Places places = flags.policy.places();
  const policy::Loaded loaded = policy::load(places);
  print_diagnostics(grammar::render(loaded.diagnostics));

  const std::vector<Check> checks = gateway::check_up(places, loaded);
  const bool ok = std::ranges::count(checks, Check::Result::failed, &Check::result) == 0;
  if (flags.json) {
    print_as_json(checks, ok);
  } else {
    print_text(checks);
  }
  return ok ? exit_status::fine : exit_status::findings;
}

}  // namespace

void add_doctor(Command& postern) {
  auto flags = std::make_shared<DoctorFlags>();
  Command& command = postern.subcommand("doctor", "Check that `postern run` can work here");
  flags->policy.add_to(command);
  command.flag("--json", flags->json, "Print the checks as JSON")
      .footer("Example:\n  postern doctor --policy ci.gate")
      .runs([flags] { return doctor(*flags); });
}

}  // namespace postern::cli
