#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/verify/statements.h"
#include "cli/audit/audit.h"
#include "cli/json_output.h"
#include "gateway/hub/client/dispatch.h"
#include "gateway/hub/client/uploader.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

namespace hub = gateway::hub;

struct Options {
  bool background = false;
  bool json = false;
};

int report_failure(const std::string& problem, bool json) {
  if (json) {
    print_json({{"uploaded", false}, {"problem", problem}});
  } else {
    fmt::print(stderr, "postern: the log is not uploaded: {}\n", grammar::printable(problem));
  }
  return exit_status::findings;
}

int upload(const Options& options) {
  const std::filesystem::path state = local_log().path().parent_path();
  if (options.background) {
    hub::upload_in_background(state);
    return exit_status::fine;
  }
  const std::optional<hub::Enrolment> enrolment = hub::read_enrolment(state);
  if (!enrolment) throw std::runtime_error("this machine is not logged in to a hub\nRun `postern login URL` first.");
  hub::Client client(*enrolment);
  std::uint64_t size = 0;
  try {
    size = hub::upload_log(client);
  } catch (const std::runtime_error& error) {
    return report_failure(error.what(), options.json);
  }
  if (options.json) {
    print_json({{"uploaded", true}, {"size", size}, {"witness", enrolment->witness_key.text()}});
  } else {
    print_exactly(fmt::format("The hub has cosigned the log with {}.\n", audit::count_of(size, "record", "records")));
  }
  return exit_status::fine;
}

}  // namespace

void add_audit_upload(Command& parent) {
  const auto options = std::make_shared<Options>();
  parent.subcommand("upload", "Send the hub the records that it does not have yet, and wait for its cosignature")
      .flag("--background", options->background, "As a hook or a run starts it: print nothing, and retry for a minute")
      .flag("--json", options->json, "Print JSON")
      .footer(
          "Example: postern audit upload --json\n"
          "Runs and hooks upload by themselves. The exit status is 1 if the hub is away or refuses the log.")
      .runs([options] { return upload(*options); });
}

}  // namespace postern::cli
