// What a hub signs for its gates: a policy's source files, and who may approve.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "audit/note/key.h"
#include "policy/ir/time.h"

namespace postern::gateway::hub {

inline constexpr std::size_t max_rule_set_bytes = std::size_t{16} << 20;

struct RuleSet {
  std::uint64_t serial = 0;
  policy::Time issued;
  std::string issuer;
  std::string entry;                         // The file that is loaded. Empty until rules are published.
  std::map<std::string, std::string> files;  // By the paths with which `entry` reaches them.
  bool four_eyes = true;
  // By handle. Each key is one line: an SSH public key, or a passkey's.
  std::map<std::string, std::vector<std::string>> approvers;

  bool operator==(const RuleSet&) const = default;
};

// The line `postern rule set 1`, a line of JSON, and a line with the hub's signature over both.
std::string sign_rule_set(const RuleSet& rules, const audit::SigningKey& hub);
// Throws std::runtime_error unless `hub` signed it.
RuleSet open_rule_set(std::string_view signed_text, const audit::VerifierKey& hub);

}  // namespace postern::gateway::hub
