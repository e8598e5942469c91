#include <algorithm>
#include <limits>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/export/export_writer.h"
#include "audit/os/file.h"
#include "audit/store/damaged.h"
#include "audit/store/log_writer.h"
#include "audit/store/upkeep.h"
#include "audit/verify/statements.h"
#include "cli/audit/audit.h"
#include "cli/audit/progress_bar.h"
#include "cli/json_output.h"
#include "gateway/hub/client/uploader.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

namespace fs = std::filesystem;

struct Options {
  std::string folder;
  std::optional<std::string> until;
  bool json = false;
};

// The first record that stays. A clock can go back, so some that stay may be older than `until`.
std::uint64_t first_kept(audit::LogReader& reader, const std::optional<std::string>& until) {
  std::uint64_t first = reader.size();
  if (!until) return first;
  reader.read_records([&](const audit::Evidence::Record& record) {
    if (first < reader.size()) return;
    if (const audit::RecordHead head = audit::read_record(record.bytes); head.time >= *until) first = head.seq;
  });
  return first;
}

// How many of the first records may go. A hub could never get one that is archived before it is uploaded.
std::uint64_t upload_first(const audit::LogFolder& log) {
  std::optional<gateway::hub::Enrolment> enrolment = gateway::hub::read_enrolment(log.path().parent_path());
  if (!enrolment) return std::numeric_limits<std::uint64_t>::max();
  try {
    gateway::hub::Client client(std::move(*enrolment));
    return gateway::hub::upload_log(client);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("the log is not uploaded: {}\nNothing was archived: the hub must have it first.", error.what()));
  }
}

// Writes the archive and reads it back. Returns what is wrong, if anything. `moved` learns which records it has.
std::optional<std::string> copy_out(const audit::LogFolder& log, const std::optional<std::string>& until,
                                    audit::ArchiveNotice& moved) {
  const std::uint64_t uploaded = upload_first(log);
  audit::LogReader reader(log);
  const audit::SigningKey key = log.read_key_of(reader.checkpoint());
  const audit::Report report =
      audit::verify(reader, key.verifier(), {}, {}, ProgressBar("Verifying the log").callback());
  if (report.problem) return report.problem;

  moved.first = reader.extent().archived;
  moved.end = std::min(first_kept(reader, until), uploaded);
  if (moved.first == moved.end) return std::nullopt;
  audit::ExportFolder archive(moved.folder);
  audit::write_export(reader, key, archive, {.end = moved.end});
  return audit::verify(archive, key.verifier(), {}, {}, ProgressBar("Verifying the archive").callback()).problem;
}

void record_and_drop(const audit::LogFolder& log, const audit::ArchiveNotice& moved) {
  {
    audit::LogWriter writer(log);
    audit::LogWriter::Batch batch(writer);
    batch.add(audit::archive_type, moved.members());
    batch.commit();
  }
  audit::drop_records_before(log, moved.end);
}

int archive(const Options& options) try {
  if (!is_unused_folder(options.folder)) {
    throw std::runtime_error(fmt::format("{} is not an empty folder\nEach archive needs a new one.", options.folder));
  }
  const std::optional<std::string> until = read_time_flag("--until", options.until);
  const audit::LogFolder log = existing_log();
  log.read_key();  // Says how to recover if the log's folder is lost.
  const audit::File only_one = lock_for_upkeep(log);

  const std::uintmax_t bytes_before = audit::is_there(log.store_file()) ? fs::file_size(log.store_file()) : 0;
  audit::ArchiveNotice moved{.folder = fs::absolute(options.folder).lexically_normal()};
  if (const std::optional<std::string> problem = copy_out(log, until, moved)) {
    print_failure(*problem + "\nNothing was removed from the log.", options.json);
    return exit_status::findings;
  }
  const std::uint64_t count = moved.end - moved.first;
  if (count > 0) record_and_drop(log, moved);

  const std::uintmax_t bytes = fs::file_size(log.store_file());
  if (options.json) {
    print_json({{"verified", true},
                {"folder", options.folder},
                {"records", count},
                {"archived", moved.end},
                {"bytes_before", bytes_before},
                {"bytes", bytes}});
  } else if (count == 0) {
    print_exactly("No record is old enough, so nothing was archived.\n");
  } else {
    print_exactly(
        fmt::format("Moved {} to {} and verified them there. The store went from {} to {} KiB.\n"
                    "That folder is now the only copy. To read the whole log, add --archive with it.\n",
                    audit::count_of(count, "record", "records"), grammar::printable(options.folder),
                    bytes_before / 1024, bytes / 1024));
  }
  return exit_status::fine;
} catch (const audit::DamagedLog& damage) {
  print_failure(damage.what(), options.json);
  return exit_status::findings;
}

}  // namespace

void add_audit_archive(Command& parent) {
  const auto options = std::make_shared<Options>();
  parent.subcommand("archive", "Move old records to a verified export, and free their space")
      .operand("DIR", options->folder, "A new or empty folder")
      .option("--until,--before", "TIME", options->until,
              "Move the records from before this time (default: all so far)")
      .flag("--json", options->json, "Print JSON")
      .footer("Example:\n  postern audit archive evidence-2026 --until 2027-01-01")
      .runs([options] { return archive(*options); });
}

}  // namespace postern::cli
