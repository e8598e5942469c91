#include "audit/verify/verify.h"

#include <fcntl.h>

#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/os/file.h"
#include "audit/store/damaged.h"
#include "audit/verify/statements.h"
#include "cli/audit/audit.h"
#include "cli/audit/source.h"
#include "cli/json_output.h"
#include "gateway/witness/courier.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

using Json = nlohmann::json;

struct Options {
  SourceFlags source;
  TrustFlags trust;
  bool json = false;
};

Json json_of(const audit::Period& period) {
  if (period.records == 0) return nullptr;
  return {{"records", period.records}, {"from", period.from}, {"until", period.until}};
}

// What a proof's report and a log's have in common.
Json json_of(const audit::Report& report, const audit::VerifierKey& key, const Options& options) {
  Json witnesses = Json::array();
  for (const audit::Sighting& sighting : report.sightings) {
    witnesses.push_back({{"name", sighting.witness}, {"size", sighting.size}, {"time", audit::time_of(sighting)}});
  }
  return {{"verified", true},
          {"key", key.text()},
          {"key_source", options.trust.key ? "flag" : "machine"},
          {"records", report.whole.records},
          {"size", report.size},
          {"root", report.root.base64()},
          {"signed", json_of(report.whole)},
          {"anchored", json_of(report.anchored)},
          {"witnesses", witnesses}};
}

void add_log_members(const audit::Report& report, Json& json) {
  json["policies"] = report.policies.size();
  json["part"] = nullptr;
  if (report.is_part()) {
    json["part"] = {{"selection", optional_text(report.extent.selection.value_or(""))},
                    {"archived", report.extent.archived}};
  }
  json["restart"] = nullptr;
  if (const auto& restart = report.restart) {
    json["restart"] = {{"replaced", restart->replaced}, {"records", restart->records}, {"cause", restart->cause}};
  }
  json["key_changes"] = Json::array();
  for (const auto& [head, from, to] : report.handovers) {
    json["key_changes"].push_back({{"size", head.size}, {"from", from.text()}, {"to", to.text()}});
  }
  json["runs_without_end"] = Json::array();
  for (const auto& [run, seq, time] : report.runs.without_end) {
    json["runs_without_end"].push_back({{"run", run}, {"seq", seq}, {"time", time}});
  }
  json["runs_found_dead"] = report.runs.found_dead;
  json["run_lists_complete"] = report.runs.lists_are_complete;
  json["unknown_outcomes"] = {{"decisions", report.unknown.decisions}, {"complete", report.unknown.is_complete}};
}

void print_statements(const std::string& what, const std::vector<audit::Statement>& statements,
                      const audit::VerifierKey& key, const Options& options) {
  std::string text = fmt::format(
      "Verified {} in {}.\n\nKey\n  {}\n  {}\n", what,
      grammar::printable(options.source.folder.value_or("this machine's log")), grammar::printable(key.text()),
      options.trust.key ? "Given with --key." : "This machine's own key, since no --key was given.");
  for (const auto& [heading, lines] : statements) {
    text += heading + '\n';
    for (const std::string& line : lines) text += fmt::format("  {}\n", grammar::printable(line));
  }
  print_exactly(text);
}

int refuse(const std::string& problem, const Options& options) {
  const bool may_be_wrong_key = options.source.folder && !options.trust.key;
  print_failure(problem + (may_be_wrong_key ? "\nNo --key was given, so this machine's key was used." : ""),
                options.json);
  return exit_status::findings;
}

int verify_proof(const std::string& file, const Options& options) {
  if (!options.trust.previous.empty() || !options.source.archives.empty()) {
    throw std::runtime_error("--previous and --archive are for a log or an export, and this is a proof of one record");
  }
  const audit::VerifierKey key = options.trust.trusted_key();
  const std::string saved = audit::File(file, O_RDONLY).read_small();
  audit::ProofFile proof;
  try {
    proof = audit::ProofFile::parse(saved);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{} is neither an export's folder nor a proof: {}", file, error.what()));
  }
  const audit::Report report = audit::verify(proof, key, read_witness_keys(options.trust.witnesses));
  if (report.problem) return refuse(*report.problem, options);
  if (options.json) {
    Json json = json_of(report, key, options);
    json["seq"] = proof.index;
    json["record"] = proof.record;
    print_json(json);
  } else {
    std::vector<audit::Statement> statements = audit::statements_of_proof(report);
    statements.insert(statements.begin(), {"Record", {proof.record}});
    print_statements(fmt::format("record {}", proof.index), statements, key, options);
  }
  return exit_status::fine;
}

int verify_log(const Options& options) try {
  if (!options.source.folder && !options.trust.witnesses.empty()) gateway::await_couriers(local_log());
  const std::unique_ptr<audit::Evidence> evidence = options.source.open();
  const audit::VerifierKey key = options.trust.trusted_key();
  const audit::Report report = options.trust.verify(*evidence, key);
  if (report.problem) return refuse(*report.problem, options);
  if (options.json) {
    Json json = json_of(report, key, options);
    add_log_members(report, json);
    print_json(json);
  } else {
    print_statements(report.is_part()
                         ? fmt::format("a part of the log, {} of its {} records,", report.whole.records, report.size)
                         : audit::count_of(report.whole.records, "record", "records"),
                     audit::statements_of(report), key, options);
  }
  return exit_status::fine;
} catch (const audit::DamagedLog& damage) {
  print_failure(damage.what(), options.json);
  return exit_status::findings;
}

int verify(const Options& options) {
  const std::optional<std::string>& path = options.source.folder;
  const bool is_proof = path && std::filesystem::exists(*path) && !std::filesystem::is_directory(*path);
  return is_proof ? verify_proof(*path, options) : verify_log(options);
}

}  // namespace

void add_audit_verify(Command& parent) {
  const auto options = std::make_shared<Options>();
  Command& command =
      parent.subcommand("verify", "Check this machine's log, an export or a proof, and say what that proves");
  options->source.add_to(command);
  options->trust.add_to(command);
  command.flag("--json", options->json, "Print JSON")
      .footer(
          "In place of DIR, name a file from `postern audit prove`.\nExit status: 0 verified, 1 not verified, 2 bad "
          "usage or unusable input.\n\n"
          "Examples:\n"
          "  postern audit verify\n"
          "  postern audit verify evidence --key log.key")
      .runs([options] { return verify(*options); });
}

}  // namespace postern::cli
