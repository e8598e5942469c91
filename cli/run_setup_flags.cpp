#include "cli/run_setup_flags.h"

#include <stdexcept>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"

namespace postern::cli {
namespace {

sandbox::Variables parse_variables(const std::vector<std::string>& assignments) {
  sandbox::Variables variables;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw grammar::BadValue(fmt::format("--env needs KEY=VALUE, not `{}`", assignment),
                              "to pass on one of your own variables, put `set env.pass = [KEY]` in the policy");
    }
    variables[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  return variables;
}

void begin_observing(const policy::Policy& policy) {
  if (policy.settings().withholds("allow")) {
    throw std::runtime_error("the policy is sealed against `allow`, which refuses --observe");
  }
  gateway::say_on_stderr("observing: requests that no rule matches go through, to any host; then try `postern learn`");
}

}  // namespace

void RunSetupFlags::add_to(Command& command) {
  policy_.add_to(command);
  backend_.add_to(command);
  gate_.add_to(command);
  credentials_.add_to(command);
  command.option("-e,--env", "KEY=VALUE", variables_, "Set a variable for the command (repeatable)")
      .option("--publish", "[HOST_PORT:]PORT", published_,
              "Let the host reach this port of the sandbox, on 127.0.0.1 (repeatable)")
      .flag("--observe", observe_, "Let through and record the requests that no rule matches, for `learn`");
}

RunSetup RunSetupFlags::prepare(const std::string& default_agent, const std::vector<std::string>& shown_command) const {
  sandbox::fill_standard_streams();
  gateway::RunOptions options{.variables = parse_variables(variables_), .proxy = gate_.proxy_options()};
  for (const std::string& port : published_) options.published.push_back(gateway::PublishedPort::parse(port));
  policy::Places places = policy_.places();
  places.observes = observe_;
  gateway::RequesterClaim requester = gate_.requester(places, shown_command);
  policy::Loaded loaded = load_policy(places, gate_.quiet() ? Warnings::hidden : Warnings::few);
  options.backend = backend_.choose(*loaded.policy);
  options.gate = gate_.gate_options(default_agent, options.backend.wall(), std::move(requester));
  if (observe_) begin_observing(*loaded.policy);
  options.proxy.vault = credentials_.take_values(loaded, options.gate);
  return {std::move(places), std::move(loaded), std::move(options)};
}

}  // namespace postern::cli
