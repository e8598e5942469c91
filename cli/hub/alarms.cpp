#include "gateway/hub/server/evidence/alarms.h"

#include <chrono>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/hub/commands.h"
#include "cli/json_output.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

struct Options {
  DatabaseFlag database;
  std::optional<std::string> silent_after;
  bool json = false;
};

// A gate that is at work is marked as seen only every half minute or so.
std::chrono::seconds read_silence(const std::string& text) {
  const std::chrono::seconds time = policy::parse_duration(text);
  if (time < std::chrono::minutes(1) || time > std::chrono::days(365)) {
    throw std::runtime_error("--silent-after takes from 1m to 365d");
  }
  return time;
}

int show_alarms(const Options& options) {
  namespace server = gateway::hub;
  server::Hub hub = options.database.open();
  if (options.silent_after) server::set_silent_after(hub.database, read_silence(*options.silent_after));
  server::sweep_silent_gates(hub.database);
  const nlohmann::json alarms = server::list_alarms(hub.database, {});
  const std::chrono::seconds silence = server::silent_after(hub.database);
  if (options.json) {
    print_json({{"alarms", alarms}, {"silent_after", silence.count()}});
    return exit_status::fine;
  }
  for (const nlohmann::json& alarm : alarms) {
    const auto text = [&](const char* name) { return grammar::printable(alarm.at(name).get<std::string>()); };
    print_exactly(fmt::format("{}  {:8}  {} (gate {}): {}\n", text("raised_at"), text("kind"), text("gate_name"),
                              alarm.at("gate").dump(), text("detail")));
  }
  if (alarms.empty()) print_exactly("No alarm is open.\n");
  print_exactly(fmt::format("A gate counts as silent after {}.\n", policy::duration_text(silence)));
  return exit_status::fine;
}

}  // namespace

void add_hub_alarms(Command& hub) {
  const auto options = std::make_shared<Options>();
  Command& command = hub.subcommand("alarms", "List the open alarms: forks, rollbacks, damage, gaps and silent gates");
  options->database.add_to(command);
  command
      .option("--silent-after", "DURATION", options->silent_after,
              "From now on, how long a gate may go unheard (at first: 24h)")
      .flag("--json", options->json, "Print JSON")
      .footer("Example: postern hub alarms --silent-after 3d")
      .runs([options] { return show_alarms(*options); });
}

}  // namespace postern::cli
