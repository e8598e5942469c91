// The subcommands of `postern audit`, and what they share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/os/file.h"
#include "audit/store/log_folder.h"
#include "audit/verify/verify.h"
#include "cli/arguments.h"

namespace postern::cli {

void add_audit_key(Command& parent);
void add_audit_checkpoint(Command& parent);
void add_audit_list(Command& parent);
void add_audit_export(Command& parent);
void add_audit_verify(Command& parent);
void add_audit_replay(Command& parent);
void add_audit_report(Command& parent);
void add_audit_prove(Command& parent);
void add_audit_witness(Command& parent);
void add_audit_upload(Command& parent);
void add_audit_archive(Command& parent);
void add_audit_restart(Command& parent);

// This machine's log, which need not exist yet.
audit::LogFolder local_log();
// The same, made if this is its first use.
audit::LogFolder started_log();
// The same, and it throws if there is none yet.
audit::LogFolder existing_log();

// Held by `archive` and `restart`, which would take the other's work for damage. Throws if it is taken.
audit::File lock_for_upkeep(const audit::LogFolder& log);

// `given` is the key or a file with it, as the value of `flag`.
audit::VerifierKey read_key_flag(std::string_view flag, const std::string& given,
                                 audit::KeyUse use = audit::KeyUse::log);
std::vector<audit::VerifierKey> read_witness_keys(const std::vector<std::string>& given);
// A date or a time, as a record would state it.
std::optional<std::string> read_time_flag(std::string_view flag, const std::optional<std::string>& given);

// Throws if `file` cannot be read or holds no checkpoint.
audit::KeptCheckpoint read_kept_checkpoint(const std::filesystem::path& file);
std::vector<audit::KeptCheckpoint> read_kept_checkpoints(const std::vector<std::string>& files);

// Whether an export can be written there without replacing anything. Throws on an empty name.
bool is_unused_folder(const std::string& folder);

// Says why a log was not verified.
void print_failure(const std::string& problem, bool json);

}  // namespace postern::cli
