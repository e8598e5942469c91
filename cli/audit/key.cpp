#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/os/file.h"
#include "audit/store/log_reader.h"
#include "audit/store/log_writer.h"
#include "cli/audit/audit.h"
#include "cli/json_output.h"

namespace postern::cli {
namespace {

struct Options {
  bool rotate = false;
  bool json = false;
};

// It opens the store only if it must, so that the key of a damaged log can still be read.
audit::VerifierKey current_key(const audit::LogFolder& log) {
  if (!audit::is_there(log.next_key_file())) return log.read_key().verifier();
  return log.read_key_of(audit::LogReader(log).checkpoint()).verifier();
}

int print_key(const Options& options) {
  const audit::VerifierKey key =
      options.rotate ? audit::LogWriter(existing_log()).rotate_key() : current_key(started_log());
  options.json ? print_json({{"key", key.text()}, {"origin", key.name()}}) : print_exactly(key.text() + '\n');
  if (options.rotate && !options.json) {
    fmt::print(stderr, "postern: the old key has handed over and is gone; give this one to each witness and auditor\n");
  }
  return exit_status::fine;
}

}  // namespace

void add_audit_key(Command& parent) {
  const auto options = std::make_shared<Options>();
  parent.subcommand("key", "Print the public key that verifies this machine's log")
      .flag("--rotate", options->rotate, "First replace the signing key; the history stays verifiable with either")
      .flag("--json", options->json, "Print JSON")
      .footer("Example:\n  postern audit key > log.key")
      .runs([options] { return print_key(*options); });
}

}  // namespace postern::cli
