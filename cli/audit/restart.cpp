#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/store/damaged.h"
#include "audit/store/log_reader.h"
#include "audit/store/log_writer.h"
#include "audit/store/upkeep.h"
#include "cli/audit/audit.h"
#include "cli/audit/progress_bar.h"
#include "cli/json_output.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

std::optional<std::string> damage_of(const audit::LogFolder& log) try {
  const audit::LogWriter writer(log);
  audit::LogReader reader(log);
  return audit::verify(reader, log.read_key().verifier(), {}, {}, ProgressBar("Verifying").callback()).problem;
} catch (const audit::DamagedLog& damage) {
  return damage.what();
}

int restart(bool json) {
  const audit::LogFolder log = existing_log();
  const auto only_one = std::filesystem::is_directory(log.path()) ? std::optional(lock_for_upkeep(log)) : std::nullopt;
  const std::optional<std::string> damage = damage_of(log);
  if (!damage) {
    throw std::runtime_error(
        "the log is sound, so it was not restarted\n"
        "`postern audit archive` frees space, and `postern audit key --rotate` changes the key.");
  }
  const std::string cause = damage->substr(0, damage->find('\n'));
  const std::string aside = audit::restart_log(log, cause);
  const std::string key = log.read_key().verifier().text();
  if (json) {
    print_json({{"cause", cause}, {"folder", aside}, {"key", key}});
  } else {
    print_exactly(
        fmt::format("What was left of the log is in {}. Keep it as evidence.\n"
                    "A new log has started, and its first record says why: {}\n"
                    "Give its key to each witness and auditor: {}\n",
                    grammar::printable(aside), grammar::printable(cause), key));
  }
  return exit_status::fine;
}

}  // namespace

void add_audit_restart(Command& parent) {
  const auto json = std::make_shared<bool>();
  parent.subcommand("restart", "Set a lost or damaged log aside, and start a new one that records the loss")
      .flag("--json", *json, "Print JSON")
      .footer("Example:\n  postern audit restart")
      .runs([json] { return restart(*json); });
}

}  // namespace postern::cli
