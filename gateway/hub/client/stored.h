// What a gate knows of its hub between processes: the rules, and how the last syncs went.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "gateway/gate/refusal.h"
#include "gateway/hub/client/enrolment.h"

namespace postern::gateway::hub {

inline constexpr std::chrono::hours max_silence{24};

struct HeldRules {
  std::string signed_text;
  RuleSet rules;
};

std::filesystem::path rules_file(const std::filesystem::path& folder);
// Throws std::runtime_error unless the pinned key signed them.
HeldRules read_held_rules(const Enrolment& enrolment);

struct Contact {
  policy::Time tried;
  policy::Time answered;     // When the hub last confirmed that the gate's rules were the current ones.
  std::uint64_t serial = 0;  // The highest that the gate has accepted.
  std::string problem;       // With the last try, and safe to print. Empty if it went well.
  bool is_shut_out = false;  // By the hub, for the reason in `problem`.
};

std::filesystem::path contact_file(const std::filesystem::path& folder);
// Nothing if the file is gone, damaged, or of another enrolment.
std::optional<Contact> read_contact(const Enrolment& enrolment);
void write_contact(const Enrolment& enrolment, const Contact& contact, const std::filesystem::path& folder);

// Why the gate must refuse every action, if it must.
std::optional<Refusal> lockout_of(const std::optional<Contact>& contact, policy::Time now);

}  // namespace postern::gateway::hub
