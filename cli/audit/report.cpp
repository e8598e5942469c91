#include "gateway/report/report.h"

#include <fcntl.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/os/file.h"
#include "audit/store/damaged.h"
#include "cli/audit/audit.h"
#include "cli/audit/filter_flags.h"
#include "cli/audit/source.h"
#include "cli/json_output.h"
#include "gateway/report/page.h"
#include "gateway/witness/courier.h"
#include "grammar/text/text.h"
#include "policy/ir/time.h"

namespace postern::cli {
namespace {

using grammar::printable;
using Json = nlohmann::json;

struct Options {
  SourceFlags source;
  TrustFlags trust;
  FilterFlags filter;
  std::optional<std::string> output;
  bool json = false;
};

Json findings_of(const Options& options) try {
  const gateway::report::Filter filter = options.filter.filter();
  if (!options.source.folder && !options.trust.witnesses.empty()) gateway::await_couriers(local_log());
  const auto evidence = options.source.open();
  const audit::VerifierKey key = options.trust.trusted_key();
  Json report = gateway::report::make_report(
      *evidence, [&](audit::Evidence& same) { return options.trust.verify(same, key); }, filter);
  report["key"] = printable(key.text());
  report["key_source"] = options.trust.key ? "flag" : "machine";
  return report;
} catch (const audit::DamagedLog& damage) {
  return {{"verified", false}, {"problem", printable(damage.what())}};
}

int write_report(const Options& options) {
  if (!options.output && !options.json && ::isatty(STDOUT_FILENO) == 1) {
    throw std::runtime_error("the report is a web page\nName a file for it, as in --output report.html.");
  }
  Json report = findings_of(options);
  report["source"] = printable(options.source.folder.value_or("this machine's log"));
  report["made"] = policy::time_text(policy::now());

  const std::string text = options.json ? report.dump(-1, ' ', /*ensure_ascii=*/true) + '\n'  //
                                        : gateway::report::page_of(report);
  if (options.output) {
    audit::File(*options.output, O_WRONLY | O_CREAT | O_TRUNC).write(text);
    fmt::print(stderr, "postern: wrote {}\n", printable(*options.output));
  } else {
    print_exactly(text);
  }
  if (report.contains("problem")) {
    fmt::print(stderr, "postern: NOT VERIFIED: {}\n", report["problem"].get<std::string>());
    return exit_status::findings;
  }
  if (report["replay"]["problem_count"] == 0) return exit_status::fine;
  fmt::print(stderr, "postern: the records verify, but replay found problems in them; the report lists them\n");
  return exit_status::findings;
}

}  // namespace

void add_audit_report(Command& parent) {
  const auto options = std::make_shared<Options>();
  Command& command = parent.subcommand("report", "Verify and replay the log or an export, and write one HTML page");
  options->source.add_to(command);
  command.option("-o,--output", "FILE", options->output, "Write to this file (default: standard output)");
  options->trust.add_to(command);
  options->filter.add_to(command);
  command.flag("--json", options->json, "Write the page's data as JSON instead")
      .footer(
          "Example: postern audit report evidence --key log.key --output report.html\n"
          "Exit status: 0 all is well, 1 not verified or replay found a problem, 2 bad usage or unusable input.")
      .runs([options] { return write_report(*options); });
}

}  // namespace postern::cli
