// From a policy's file to the hub's next rule set.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "gateway/hub/protocol/rule_set.h"
#include "gateway/hub/server/hub.h"
#include "policy/diff/diff.h"
#include "policy/load/standalone.h"

namespace postern::gateway::hub {

struct Draft {
  RuleSet current;
  RuleSet next;                 // With every file that was read, so that a gate compiles just what was compiled here.
  policy::Standalone compiled;  // With the hub's people.
};

// It changes nothing. The result has no policy if the file has errors. Without `four_eyes`, that stays as it is.
Draft draft_rule_set(Hub& hub, const std::filesystem::path& file, std::optional<bool> four_eyes);

policy::diff::Report changes_of(const Draft& draft);

struct Publication {
  std::string by;
  std::uint64_t least_serial = 0;
  std::string changes_json;
  std::string changes_text;
};

// Returns the new serial, or nothing if these are the rules in force. Throws if others were published since the draft.
std::optional<std::uint64_t> publish(Hub& hub, const Draft& draft, const Publication& publication);

}  // namespace postern::gateway::hub
