// What the policies say about the text of `postern run -c`, given where it is to run.
#pragma once

#include "gateway/gate/rulebook.h"
#include "policy/shell/judgement.h"

namespace postern::gateway {

enum class Placement {
  sandbox,
  // Outside it:
  excluded,     // by `shell.excluded`
  disabled,     // by `sandbox.enabled`
  requested,    // by --unsandboxed
  unavailable,  // since none can start, and `sandbox.required` is off
  text_only,    // in `postern mcp`, where no wall enforces the file rules
};

struct TextRuling {
  Ruling ruling;
  std::optional<grammar::Location> word;  // The one that decided.
  std::string advice;                     // How to write the text so that nobody need be asked. May be empty.
};

TextRuling rule_on_text(const Rulebook& rulebook, const policy::shell::Question& question,
                        const policy::Surroundings& surroundings, Placement placement);

// Every rule with `by` that the text meets. A ruling names only one of the things that it is asked for.
std::vector<const policy::Rule*> quorum_rules_met(const policy::Policy& policy, const policy::shell::Question& question,
                                                  const policy::Surroundings& surroundings, Placement placement);

// Bash must read the text as the judgement did: with `extglob`, and (-p) with no start-up file, function or option
// from the environment.
std::vector<std::string> bash_command(const std::string& text);

}  // namespace postern::gateway
