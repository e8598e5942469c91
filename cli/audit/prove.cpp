#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "audit/export/export_folder.h"
#include "audit/record/record.h"
#include "audit/store/damaged.h"
#include "audit/store/log_reader.h"
#include "cli/audit/audit.h"
#include "cli/json_output.h"
#include "gateway/witness/courier.h"

namespace postern::cli {
namespace {

struct Options {
  std::string seq;
  std::optional<std::string> archive;
  bool json = false;
};

std::string find_record(audit::LogReader& reader, std::uint64_t seq, const std::optional<std::string>& archive) {
  if (seq >= reader.size()) {
    throw std::runtime_error(fmt::format("there is no record {}: the log has {}, counted from 0", seq, reader.size()));
  }
  std::optional<std::string> found = reader.record(seq);
  if (!found && archive) {
    audit::ExportFolder(*archive).read_records([&](const audit::Evidence::Record& record) {
      if (!found && audit::read_record(record.bytes).seq == seq) found = record.bytes;
    });
  }
  if (found) return *found;
  throw std::runtime_error(fmt::format("record {} was archived\nName the archive that has it with --archive.", seq));
}

// Of the checkpoints that cover the record, the one that most witnesses have cosigned.
audit::Checkpoint best_checkpoint(audit::LogReader& reader, std::uint64_t seq, const audit::VerifierKey& key) {
  audit::Checkpoint best = reader.cosigned_checkpoint();
  const std::vector<audit::Checkpoint> witnessed = reader.witnessed();
  for (audit::Checkpoint candidate : witnessed) {
    const std::uint64_t size = candidate.unverified_head().size;
    if (size <= seq || size > reader.size() || !candidate.note().names(key)) continue;
    for (const audit::Checkpoint& other : witnessed) candidate.add_signatures_of(other);
    if (candidate.note().signature_count() > best.note().signature_count()) best = std::move(candidate);
  }
  return best;
}

int prove(const Options& options) try {
  const std::optional<std::uint64_t> seq = audit::from_decimal(options.seq);
  if (!seq) throw std::runtime_error("SEQ is a record's number, as `postern audit list` prints it");
  const audit::LogFolder log = existing_log();
  gateway::await_couriers(log);
  audit::LogReader reader(log);
  const audit::VerifierKey key = log.read_key_of(reader.checkpoint()).verifier();

  audit::ProofFile proof{.record = find_record(reader, *seq, options.archive),
                         .index = *seq,
                         .checkpoint = best_checkpoint(reader, *seq, key)};
  const std::uint64_t size = proof.checkpoint.unverified_head().size;
  proof.hashes = reader.inclusion_proof(*seq, size);
  if (const std::optional<std::string> problem = audit::verify(proof, key).problem) {
    print_failure(*problem + "\nNo proof was written.", options.json);
    return exit_status::findings;
  }
  options.json ? print_json({{"seq", *seq}, {"size", size}, {"proof", proof.text()}}) : print_exactly(proof.text());
  return exit_status::fine;
} catch (const audit::DamagedLog& damage) {
  print_failure(damage.what(), options.json);
  return exit_status::findings;
}

}  // namespace

void add_audit_prove(Command& parent) {
  const auto options = std::make_shared<Options>();
  parent.subcommand("prove", "Print one record with the proof that it is in the log")
      .operand("SEQ", options->seq, "The record's number")
      .option("--archive", "DIR", options->archive, "The archive that has the record, if it was archived")
      .flag("--json", options->json, "Print JSON")
      .footer(
          "Save it as NAME.tlog-proof. `postern audit verify NAME.tlog-proof --key KEY` checks it on any machine.\n\n"
          "Example:\n  postern audit prove 42 > merge.tlog-proof")
      .runs([options] { return prove(*options); });
}

}  // namespace postern::cli
