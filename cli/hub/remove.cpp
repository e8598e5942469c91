#include <memory>
#include <string>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/hub/commands.h"
#include "cli/json_output.h"
#include "gateway/hub/server/people/roster.h"

namespace postern::cli {
namespace {

struct Options {
  DatabaseFlag database;
  std::string handle;
  bool json = false;
};

int remove_person(const Options& options) {
  gateway::hub::Hub hub = options.database.open();
  gateway::hub::remove_person(hub, options.handle, operator_name());
  if (options.json) {
    print_json({{"removed", options.handle}});
  } else {
    print_exactly(fmt::format("Removed {}. Gates drop their keys at the next check.\n", options.handle));
  }
  return exit_status::fine;
}

}  // namespace

void add_hub_remove(Command& hub) {
  const auto options = std::make_shared<Options>();
  Command& command = hub.subcommand("remove", "Remove a person, with their keys and sessions");
  options->database.add_to(command);
  command.operand("NAME", options->handle, "The person's name")
      .flag("--json", options->json, "Print JSON")
      .footer("Example:\n  postern hub remove alice")
      .runs([options] { return remove_person(*options); });
}

}  // namespace postern::cli
