#include <memory>
#include <utility>

#include "cli/commands.h"
#include "cli/run_setup_flags.h"
#include "gateway/mcp/server.h"

namespace postern::cli {
namespace {

int serve(const RunSetupFlags& flags) {
  const std::vector<std::string> command{"postern", "mcp"};
  auto [places, loaded, options] = flags.prepare("mcp", command);
  options.command = command;
  if (options.backend.wall() == gateway::Wall::local) {
    options.greeting =
        "`local` has NO WALL, so the rules are text checks only: a program can open any file, and get around the proxy";
  }
  return gateway::mcp::serve(places, std::move(loaded), std::move(options), POSTERN_VERSION);
}

}  // namespace

void add_mcp(Command& postern) {
  const auto flags = std::make_shared<RunSetupFlags>(gateway::Local::offered);
  Command& command =
      postern.subcommand("mcp", "Serve commands and file calls to an agent framework, behind the policy");
  flags->add_to(command);
  command
      .footer(R"(An agent framework starts this. It speaks the Model Context Protocol on the standard input and
output, with tools to run commands and to read and write files in one lasting environment.

The exit status is 0 once the input has ended, or 125 if Postern failed.

Example:
  postern mcp --workspace ~/project)")
      .fails_with(sandbox::run_status::postern_failed)
      .runs([flags] { return serve(*flags); });
}

}  // namespace postern::cli
