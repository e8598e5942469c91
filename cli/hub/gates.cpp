#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "cli/hub/commands.h"
#include "cli/json_output.h"
#include "gateway/hub/server/gates/registry.h"
#include "grammar/text/diagnostic.h"

namespace postern::cli {
namespace {

using nlohmann::json;

struct Options {
  DatabaseFlag database;
  std::string id;
  bool json = false;
};

std::string line_of(const json& gate) {
  const auto text = [&](const char* name) { return gate.at(name).is_null() ? "-" : gate.at(name).get<std::string>(); };
  const char* const presence = gate.at("left").is_null() ? "enrolled" : "logged out";
  return fmt::format("{:<7} {:<10} {:<6} {:<20} {:<16} {}\n", gate.at("id").dump(),
                     gate.at("revoked").is_null() ? presence : "revoked",
                     gate.at("serial").is_null() ? "-" : gate.at("serial").dump(), text("last_seen"), text("owner"),
                     text("name"));
}

int list(const Options& options) {
  gateway::hub::Hub hub = options.database.open();
  json gates = json::array();
  for (json next = 0; !next.is_null();) {
    const json page = gateway::hub::list_gates(hub, next);
    gates.insert(gates.end(), page.at("gates").begin(), page.at("gates").end());
    next = page.at("next");
  }
  if (options.json) {
    print_json({{"gates", std::move(gates)}});
  } else if (gates.empty()) {
    print_exactly("No gate is enrolled. `postern hub token` makes a token for one.\n");
  } else {
    print_exactly("ID      STATE      RULES  LAST SEEN            OWNER            NAME\n");
    for (const json& gate : gates) print_exactly(line_of(gate));
  }
  return exit_status::fine;
}

int revoke(const Options& options) {
  const auto id = static_cast<std::int64_t>(audit::from_decimal(options.id).value_or(0));
  if (id <= 0) {
    throw grammar::BadValue(fmt::format("`{}` is not a gate's id", options.id), "`postern hub gates` lists them");
  }
  gateway::hub::Hub hub = options.database.open();
  gateway::hub::revoke(hub, id, operator_name());
  options.json ? print_json({{"revoked", id}})
               : print_exactly(fmt::format("Revoked gate {}. From its next sync, it refuses everything.\n", id));
  return exit_status::fine;
}

}  // namespace

void add_hub_gates(Command& hub) {
  const auto options = std::make_shared<Options>();
  Command& command = hub.subcommand("gates", "List the gates, and the rules that each holds");
  options->database.add_to(command);
  command.flag("--json", options->json, "Print JSON").footer("Example: postern hub gates --json").runs([options] {
    return list(*options);
  });
}

void add_hub_revoke(Command& hub) {
  const auto options = std::make_shared<Options>();
  Command& command = hub.subcommand("revoke", "Shut a gate out, for good");
  options->database.add_to(command);
  command.operand("ID", options->id, "As `postern hub gates` shows it")
      .flag("--json", options->json, "Print JSON")
      .footer("Example: postern hub revoke 17")
      .runs([options] { return revoke(*options); });
}

}  // namespace postern::cli
