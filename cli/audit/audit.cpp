#include "cli/audit/audit.h"

#include <fcntl.h>
#include <sys/file.h>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "audit/os/file.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/ir/time.h"
#include "policy/load/load.h"

namespace postern::cli {

void add_audit(Command& postern) {
  Command& command = postern.subcommand("audit", "Read, export and verify the log");
  command.footer("Example:\n  postern audit list --verdict deny");
  command.offers({
      {"key", add_audit_key},
      {"checkpoint", add_audit_checkpoint},
      {"list", add_audit_list},
      {"export", add_audit_export},
      {"verify", add_audit_verify},
      {"replay", add_audit_replay},
      {"report", add_audit_report},
      {"prove", add_audit_prove},
      {"witness", add_audit_witness},
      {"upload", add_audit_upload},
      {"archive", add_audit_archive},
      {"restart", add_audit_restart},
  });
}

audit::LogFolder local_log() { return audit::LogFolder(policy::find_state_folder()); }

audit::LogFolder started_log() {
  audit::LogFolder log = local_log();
  log.create_if_missing();
  return log;
}

audit::LogFolder existing_log() {
  audit::LogFolder log = local_log();
  if (!log.exists()) throw std::runtime_error(fmt::format("there is no log in {}", log.path().string()));
  return log;
}

audit::VerifierKey read_key_flag(std::string_view flag, const std::string& given, audit::KeyUse use) {
  std::error_code unknown;
  const bool is_file = given.find('+') == std::string::npos || std::filesystem::exists(given, unknown);
  try {
    return audit::VerifierKey::parse(audit::clean_text(is_file ? audit::File(given, O_RDONLY).read_small() : given),
                                     use);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("{} is not a verifier key: {}\nGive the line that `postern audit {}` prints, or a file with it.",
                    flag, error.what(), use == audit::KeyUse::log ? "key" : "witness --key"));
  }
}

std::vector<audit::VerifierKey> read_witness_keys(const std::vector<std::string>& given) {
  std::vector<audit::VerifierKey> keys;
  keys.reserve(given.size());
  for (const std::string& one : given) keys.push_back(read_key_flag("--witness", one, audit::KeyUse::witness));
  return keys;
}

std::optional<std::string> read_time_flag(std::string_view flag, const std::optional<std::string>& given) try {
  if (!given) return std::nullopt;
  // A time that is copied from a record has milliseconds.
  constexpr std::size_t dot = std::string_view("2027-03-31T09:30:00").size();
  std::string text = *given;
  std::string milliseconds = "000";
  if (text.size() == dot + 5 && text[dot] == '.' && text.find_first_not_of("0123456789", dot + 1) == dot + 4) {
    milliseconds = text.substr(dot + 1, 3);
    text.erase(dot, 4);
  }
  return fmt::format("{}.{}Z", policy::time_text(policy::parse_time(text)).substr(0, dot), milliseconds);
} catch (const grammar::BadValue& error) {
  throw std::runtime_error(fmt::format("{}: {}; {}", flag, grammar::printable(error.what()), error.help()));
}

audit::KeptCheckpoint read_kept_checkpoint(const std::filesystem::path& file) {
  const std::string saved = audit::File(file, O_RDONLY).read_small();
  try {
    return {file.string(), audit::Checkpoint::parse(saved)};
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{} is not a checkpoint: {}\nSave one with `postern audit checkpoint > FILE`.",
                                         file.string(), error.what()));
  }
}

std::vector<audit::KeptCheckpoint> read_kept_checkpoints(const std::vector<std::string>& files) {
  std::vector<audit::KeptCheckpoint> kept;
  kept.reserve(files.size());
  for (const std::string& file : files) kept.push_back(read_kept_checkpoint(file));
  return kept;
}

bool is_unused_folder(const std::string& folder) {
  namespace fs = std::filesystem;
  if (folder.empty()) throw std::runtime_error("the folder's name is empty");
  return !fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder));
}

audit::File lock_for_upkeep(const audit::LogFolder& log) {
  audit::File file(log.path() / "archive.lock", O_WRONLY | O_CREAT);
  if (!file.lock(LOCK_EX | LOCK_NB))
    throw std::runtime_error("another `postern audit archive` or `restart` is at work");
  return file;
}

void print_failure(const std::string& problem, bool json) {
  if (json) return print_json({{"verified", false}, {"problem", problem}});
  std::string_view prefix = "NOT VERIFIED: ";
  for (const std::string_view line : grammar::split(problem, "\n")) {
    print_exactly(fmt::format("{}{}\n", prefix, grammar::printable(line)));
    prefix = "  ";
  }
}

}  // namespace postern::cli
