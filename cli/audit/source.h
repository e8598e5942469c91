// How a command names the evidence that it reads, and what it trusts when it verifies that.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audit/verify/evidence.h"
#include "audit/verify/verify.h"
#include "cli/arguments.h"

namespace postern::cli {

// This machine's log, or the export DIR.
struct SourceFlags {
  std::optional<std::string> folder;
  std::vector<std::string> archives;

  void add_to(Command& command);
  // Throws if there is no such log or folder. Nothing is verified.
  std::unique_ptr<audit::Evidence> open() const;
};

// A sentence that says what `evidence` leaves out, and is safe to print. Nothing for a whole log.
std::optional<std::string> omission_note(audit::Evidence& evidence);

struct TrustFlags {
  std::optional<std::string> key;
  std::vector<std::string> previous;
  std::vector<std::string> witnesses;

  void add_to(Command& command);
  // Both throw on unusable input. Evidence that does not verify gives a report with a problem.
  audit::VerifierKey trusted_key() const;  // Call it once, since the file may be a pipe.
  audit::Report verify(audit::Evidence& evidence, const audit::VerifierKey& trusted) const;
};

}  // namespace postern::cli
