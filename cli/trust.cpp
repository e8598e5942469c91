#include <memory>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/policy_flags.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

using grammar::printable;

struct Options {
  PolicyFlags policy;
  bool json = false;
};

int trust(const Options& options) {
  const policy::Places places = options.policy.places();
  const policy::Loaded loaded = report(policy::trust_project(places));
  if (loaded.project == policy::ProjectTrust::no_project) {
    throw std::runtime_error(
        fmt::format("there is no policy in {}\n`postern init` writes one", places.project_folder().string()));
  }
  if (options.json) {
    print_json({{"trusted", places.roots.workspace}});
    return exit_status::fine;
  }
  fmt::print("Trusted the policy of {}, until one of its files changes.\n", printable(places.roots.workspace));
  for (const std::string& statement : loaded.trusted_statements) fmt::print("  {}\n", printable(statement));
  return exit_status::fine;
}

}  // namespace

void add_trust(Command& postern) {
  const auto options = std::make_shared<Options>();
  Command& command = postern.subcommand("trust", "Let the project's policy, as it is now, allow things");
  options->policy.add_to(command);
  command.flag("--json", options->json, "Print JSON")
      .footer("Until it is trusted, .postern/policy.gate can only tighten.\n\nExample:\n  postern trust")
      .runs([options] { return trust(*options); });
}

}  // namespace postern::cli
