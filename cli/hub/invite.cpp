#include <cstdio>
#include <memory>
#include <optional>
#include <stdexcept>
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
  std::optional<std::string> role;
  bool if_first = false;
  bool json = false;
};

int invite(const Options& options) {
  if (!options.role) throw std::runtime_error("give --role administrator, approver or auditor");
  const gateway::hub::Invitee invitee{options.handle, gateway::hub::parse_role(*options.role)};
  gateway::hub::Hub hub = options.database.open();
  if (options.if_first && gateway::hub::has_administrator(hub.database)) {
    if (options.json) print_json({{"invited", false}});
    fmt::print(stderr, "postern: the hub has an administrator, so nobody was invited\n");
    return exit_status::fine;
  }
  const gateway::hub::Invitation invitation = gateway::hub::invite(hub, invitee, std::nullopt);
  const std::string expires = policy::time_text(invitation.expires);
  if (options.json) {
    print_json({{"invited", true}, {"link", invitation.link}, {"expires", expires}});
    return exit_status::fine;
  }
  print_exactly(invitation.link + '\n');
  fmt::print(stderr, "postern: whoever opens it first joins as {}, an {}. It works until {}\n", invitee.handle,
             *options.role, expires);
  return exit_status::fine;
}

}  // namespace

void add_hub_invite(Command& hub) {
  const auto options = std::make_shared<Options>();
  Command& command = hub.subcommand("invite", "Make a one-time link with which a person joins");
  options->database.add_to(command);
  command.operand("NAME", options->handle, "The person's name, as `by` clauses spell it")
      .option("--role", "ROLE", options->role, "administrator, approver or auditor")
      .flag("--if-first", options->if_first, "Do nothing if the hub has an administrator")
      .flag("--json", options->json, "Print JSON")
      .footer("Example:\n  postern hub invite alice --role administrator")
      .runs([options] { return invite(*options); });
}

}  // namespace postern::cli
