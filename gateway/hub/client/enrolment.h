// What a gate keeps of its hub, in the folder `hub` of its state folder. It all goes at `postern logout`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "audit/note/key.h"
#include "gateway/hub/protocol/rule_set.h"

namespace postern::gateway::hub {

struct Enrolment {
  std::filesystem::path state;
  std::string url;  // With no last slash.
  std::int64_t gate = 0;
  std::string name;
  std::optional<std::string> owner;  // Of a CI gate.
  audit::VerifierKey hub_key;
  audit::VerifierKey witness_key;

  std::filesystem::path folder() const;
};

std::filesystem::path hub_folder(const std::filesystem::path& state);

// Nothing if the gate is not logged in, which costs one system call. These throw if a file is damaged.
std::optional<Enrolment> read_enrolment(const std::filesystem::path& state);
void write_enrolment(const Enrolment& enrolment, const std::filesystem::path& folder);

// The last rule set that the gate accepted, checked against the pinned key.
RuleSet read_rules(const Enrolment& enrolment);

}  // namespace postern::gateway::hub
