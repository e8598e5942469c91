// What the hub makes of an upload. It accepts only what `audit verify` will accept in an export. Nothing here does I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "audit/note/note.h"
#include "gateway/hub/protocol/upload.h"
#include "gateway/hub/server/evidence/index_entry.h"

namespace postern::gateway::hub {

// All that the hub must remember of a log to check what follows.
struct HeldLog {
  audit::VerifierKey key;
  std::string handovers;
  audit::Frontier tree;
  std::uint64_t unexplained = 0;  // The end of a gap that no `archive` record has accounted for yet, or 0.
};

struct Intake {
  HeldLog log;                      // With the upload added.
  std::vector<IndexEntry> entries;  // They point into the upload.
  std::set<audit::Hash> policies;
  std::optional<audit::Note> covered;  // The checkpoint, if the hub now has all that it covers.
};

// The gate has signed what cannot be true together with what the hub holds.
class Breach : public std::runtime_error {
 public:
  Breach(std::string_view kind, const std::string& detail) : std::runtime_error(detail), kind_(kind) {}

  std::string_view kind() const { return kind_; }

 private:
  std::string_view kind_;  // One of alarm::kinds.
};

// The upload must start where `held` ends. Throws Breach, or std::runtime_error if `gate_key` did not sign it.
Intake take_in(const HeldLog& held, const Upload& upload, const audit::VerifierKey& gate_key);

}  // namespace postern::gateway::hub
