#include <cstdio>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/hub/commands.h"
#include "cli/json_output.h"
#include "gateway/hub/server/gates/registry.h"

namespace postern::cli {
namespace {

struct Options {
  DatabaseFlag database;
  gateway::hub::TokenTerms terms;
  std::optional<std::string> expires;
  bool json = false;
};

int token(const Options& options) {
  gateway::hub::TokenTerms terms = options.terms;
  terms.made_by = operator_name();
  if (options.expires) terms.life = policy::parse_duration(*options.expires);
  gateway::hub::Hub hub = options.database.open();
  const nlohmann::json made = gateway::hub::make_token(hub, terms);
  if (options.json) {
    print_json(made);
    return exit_status::fine;
  }
  print_exactly(made.at("token").get<std::string>() + '\n');
  fmt::print(stderr, "postern: it enrols one gate, until {}. There, run: postern login {}\n",
             made.at("expires").get<std::string>(), hub.url.empty() ? "URL" : hub.url);
  return exit_status::fine;
}

}  // namespace

void add_hub_token(Command& hub) {
  const auto options = std::make_shared<Options>();
  Command& command = hub.subcommand("token", "Make a one-time token that enrols a gate");
  options->database.add_to(command);
  command.option("--name", "NAME", options->terms.name, "The gate's name (default: the one that it gives itself)")
      .option("--owner", "HANDLE", options->terms.owner, "For a CI gate: the person whom all its runs belong to")
      .option("--expires", "DURATION", options->expires, "How long the token lasts (default: 24h)")
      .flag("--json", options->json, "Print JSON")
      .footer("Example: postern hub token --name runner-1 --owner alice")
      .runs([options] { return token(*options); });
}

}  // namespace postern::cli
