// The one way from a tool call to its answer, in a run and outside: decide, record, and only then answer.
#pragma once

#include <string>

#include "gateway/evidence/recorder.h"
#include "gateway/gate/rulebook.h"
#include "gateway/hooks/agents/tool_call.h"
#include "gateway/hooks/judging/call_ruling.h"
#include "policy/query/query.h"

namespace postern::gateway {

struct HookContext {
  const Rulebook& rulebook;
  Recorder& recorder;
  std::string agent;  // As conditions see it.
  policy::Surroundings surroundings;
  bool is_in_run = false;  // Then the gate also holds the programs and requests that a call leads to.
};

// A record from which the verdict can be derived again. `ruling` is that of `policy`.
DecisionRecord record_of(std::shared_ptr<const NamedPolicy> policy, CallRuling ruling, HookCall hook);
// The same for a call that the gate itself admits or refuses, and so must be able to explain.
DecisionRecord record_with_cause(std::shared_ptr<const NamedPolicy> policy, CallRuling ruling, HookCall hook);

// Throws std::runtime_error if the call cannot be recorded, and after recording one that cannot be judged.
HookAnswer settle(const ToolCall& call, const HookContext& context);

}  // namespace postern::gateway
