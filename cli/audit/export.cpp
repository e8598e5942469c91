#include <algorithm>
#include <memory>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "audit/export/export_writer.h"
#include "audit/store/damaged.h"
#include "audit/verify/statements.h"
#include "cli/audit/audit.h"
#include "cli/audit/progress_bar.h"
#include "cli/json_output.h"
#include "gateway/witness/courier.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

namespace fs = std::filesystem;

struct Options {
  std::string folder;
  std::optional<std::string> run;
  std::optional<std::string> since;
  std::optional<std::string> until;
  std::vector<std::string> witnesses;
  std::vector<std::string> previous;
  bool json = false;
};

std::uint64_t size_cosigned_by(const audit::VerifierKey& witness, audit::LogReader& reader) {
  std::uint64_t size = 0;
  for (const audit::Checkpoint& checkpoint : reader.witnessed()) {
    if (checkpoint.note().cosigned_at(witness)) size = std::max(size, checkpoint.unverified_head().size);
  }
  if (size == 0) throw std::runtime_error(fmt::format("the witness {} has cosigned no record", witness.label()));
  return size;
}

audit::Selection selection_of(const Options& options, audit::LogReader& reader) {
  if (options.run && !audit::from_hex(*options.run)) {
    throw std::runtime_error("--run takes a run's whole id, as `postern audit list` prints it");
  }
  audit::Selection selection{options.run, read_time_flag("--since", options.since),
                             read_time_flag("--until", options.until)};
  for (const audit::VerifierKey& witness : read_witness_keys(options.witnesses)) {
    const std::uint64_t size = size_cosigned_by(witness, reader);
    if (size < selection.end.value_or(reader.size())) selection.end = size;
  }
  return selection;
}

// An export that is there already is evidence too, so it is replaced only by one that has all that it has.
audit::KeptCheckpoint earlier_export(const std::string& path, bool will_be_part) {
  const audit::ExportFolder folder(path);
  if (!fs::exists(folder.checkpoint_file())) {
    throw std::runtime_error(fmt::format("{} is neither an empty folder nor an export\nName a new folder.", path));
  }
  if (will_be_part || fs::exists(folder.part_file())) {
    throw std::runtime_error(fmt::format(
        "{} holds an export, and a part of the log neither replaces one nor is replaced\nName a new folder.", path));
  }
  return read_kept_checkpoint(folder.checkpoint_file());
}

void print_result(const Options& options, const audit::Exported& exported, audit::LogReader& reader,
                  const audit::VerifierKey& key) {
  if (options.json) {
    return print_json({{"verified", true},
                       {"folder", options.folder},
                       {"records", exported.records},
                       {"size", reader.size()},
                       {"archived", reader.extent().archived},
                       {"policies", exported.policies},
                       {"key", key.text()}});
  }
  const std::string folder = grammar::printable(options.folder);
  const std::string records = exported.is_part
                                  ? fmt::format("{} of the log's {} records", exported.records, reader.size())
                                  : audit::count_of(exported.records, "record", "records");
  print_exactly(fmt::format("Exported {} and {} to {}.\n", records,
                            audit::count_of(exported.policies, "policy", "policies"), folder));
  if (const std::uint64_t archived = reader.extent().archived; archived > 0) {
    print_exactly(fmt::format("The records before {} are in archives.\n", archived));
  }
  print_exactly(fmt::format("On any machine: postern audit verify {} --key {}\n", folder, key.text()));
}

int export_log(const Options& options) try {
  const bool is_new = is_unused_folder(options.folder);
  std::vector<audit::KeptCheckpoint> kept = read_kept_checkpoints(options.previous);
  const audit::LogFolder log = started_log();
  gateway::await_couriers(log);
  audit::LogReader reader(log);
  const audit::SigningKey key = log.read_key_of(reader.checkpoint());
  const audit::Selection selection = selection_of(options, reader);
  if (!is_new) kept.push_back(earlier_export(options.folder, selection.text() || reader.extent().archived > 0));

  const audit::Report report = audit::verify(reader, key.verifier(), kept, {}, ProgressBar("Verifying").callback());
  if (report.problem) {
    print_failure(*report.problem + "\nNothing was exported.", options.json);
    return exit_status::findings;
  }
  std::set<std::uint64_t> sizes;
  for (const audit::KeptCheckpoint& one : kept) sizes.insert(one.checkpoint.unverified_head().size);
  print_result(options, audit::write_export(reader, key, audit::ExportFolder(options.folder), selection, sizes), reader,
               key.verifier());
  return exit_status::fine;
} catch (const audit::DamagedLog& damage) {
  print_failure(damage.what(), options.json);
  return exit_status::findings;
}

}  // namespace

void add_audit_export(Command& parent) {
  const auto options = std::make_shared<Options>();
  parent.subcommand("export", "Verify the log and write it, or a part of it, to a folder for an auditor")
      .operand("DIR", options->folder, "A new or empty folder, or an earlier export of the whole log")
      .option("--run", "ID", options->run, "Only the records of this run")
      .option("--since", "TIME", options->since, "Only records from this time on: 2027-03-31 or 2027-03-31T09:30:00Z")
      .option("--until", "TIME", options->until, "Only records from before this time")
      .option("--witness", "KEY", options->witnesses, "Only records that this witness has cosigned; repeatable")
      .option("--previous", "FILE", options->previous,
              "A checkpoint that the auditor will hold a part against; repeatable")
      .flag("--json", options->json, "Print JSON")
      .footer("Example:\n  postern audit export evidence --since 2027-01-01")
      .runs([options] { return export_log(*options); });
}

}  // namespace postern::cli
