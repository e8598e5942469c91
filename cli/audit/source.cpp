#include "cli/audit/source.h"

#include <fmt/core.h>

#include "audit/export/export_folder.h"
#include "audit/export/with_archives.h"
#include "audit/store/log_reader.h"
#include "cli/audit/audit.h"
#include "cli/audit/progress_bar.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

namespace fs = std::filesystem;

void require_folder(const std::string& folder) {
  if (!fs::is_directory(folder)) throw std::runtime_error(folder + " is not a folder");
}

std::unique_ptr<audit::Evidence> open_alone(const std::optional<std::string>& folder) {
  if (folder) {
    require_folder(*folder);
    return std::make_unique<audit::ExportFolder>(*folder);
  }
  const audit::LogFolder log = local_log();
  if (!log.exists()) {
    throw std::runtime_error(
        fmt::format("there is no log in {}\nTo read an export, name its folder.", log.path().string()));
  }
  return std::make_unique<audit::LogReader>(log);
}

}  // namespace

void SourceFlags::add_to(Command& command) {
  command.operand("DIR", folder, "An export (default: this machine's log)")
      .option("--archive", "DIR", archives, "Read the archived records too, from this archive; repeatable");
}

std::unique_ptr<audit::Evidence> SourceFlags::open() const {
  if (archives.empty()) return open_alone(folder);
  for (const std::string& archive : archives) require_folder(archive);
  return std::make_unique<audit::WithArchives>(open_alone(folder),
                                               std::vector<fs::path>(archives.begin(), archives.end()));
}

std::optional<std::string> omission_note(audit::Evidence& evidence) {
  const auto [archived, selection] = evidence.extent();
  std::string note;
  if (selection) note = fmt::format("This is a part of the log: {}.", grammar::printable(*selection));
  if (archived > 0) {
    note += fmt::format("{}The records before {} were moved to an archive.", selection ? " " : "", archived);
  }
  return note.empty() ? std::nullopt : std::optional(note);
}

void TrustFlags::add_to(Command& command) {
  command.option("--key", "KEY", key, "The verifier key to trust, or a file with it (default: this machine's)")
      .option("--previous", "FILE", previous, "An earlier checkpoint that the log must extend; repeatable")
      .option("--witness", "KEY", witnesses, "Require the cosignature of the witness with this key; repeatable");
}

audit::VerifierKey TrustFlags::trusted_key() const {
  if (key) return read_key_flag("--key", *key);
  const audit::LogFolder log = local_log();
  if (!log.exists()) {
    throw std::runtime_error(
        "there is no key to trust: this machine has none, and an export cannot vouch for itself\n"
        "Pass --key with the output of `postern audit key` on the machine that wrote the log.");
  }
  return log.read_key().verifier();
}

audit::Report TrustFlags::verify(audit::Evidence& evidence, const audit::VerifierKey& trusted) const {
  ProgressBar bar("Verifying");
  return audit::verify(evidence, trusted, read_kept_checkpoints(previous), read_witness_keys(witnesses),
                       bar.callback());
}

}  // namespace postern::cli
