// What a run puts in the log.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "gateway/evidence/approval_records.h"
#include "gateway/evidence/credential_use.h"
#include "policy/decide/decide.h"
#include "policy/ir/canonical.h"

namespace postern::gateway {

// A policy with the name of its canonical form. The log stores that form along with the first record that names it.
struct NamedPolicy {
  std::shared_ptr<const policy::Policy> ir;
  policy::CanonicalName canonical;
};

struct StartRecord {
  std::string agent;
  std::vector<std::string> command;
  std::string workspace;
  std::string backend;
  std::shared_ptr<const NamedPolicy> policy;
  std::vector<std::string> enforced_by;  // One for each of the policy's rules.
  Requester requester;
  std::vector<std::uint16_t> published;  // The sandbox's ports that the host can reach.
};

// The tool call that a decision answers. All but the agent, the workspace and the answer is the agent's word.
struct HookCall {
  std::string protocol;
  std::string agent;
  std::string session;
  std::string workspace;
  std::string folder;
  std::string tool;
  std::vector<std::pair<std::string, std::string>> deeds;  // Each has a kind, and shell text, a path or a URL.
  policy::Verdict answer = policy::Verdict::deny;          // What the agent was told.
  bool rules_only = false;                                 // The defaults would have given another verdict.
  std::optional<std::string> doubt;                        // Why the verdict is the `unsure` setting.
  std::optional<std::string> problem;                      // Why the call could not be judged.

  // The rest is for `postern run -c`.
  std::string placement;  // Where the text is to run.
  std::string basis;      // What set the verdict, if the policy's answer to the action did not.
  // Commands of the text that are asked about. To approve the text is to approve these.
  std::vector<policy::ExecAction> asked_commands;
  std::string cause;  // For people, as in a Refusal, like `next_step`. Neither is stored.
  std::string next_step;
};

struct DecisionRecord {
  std::shared_ptr<const NamedPolicy> policy;  // Also keeps alive what `decision` points to.
  policy::Action action;
  policy::Decision decision;
  std::shared_ptr<const HookCall> hook;  // Null unless a hook asked.
  std::shared_ptr<HeldAction> held;
  // For an `ask` that is judged again after its approval, as with its address: the seq of the `used` record.
  std::optional<std::uint64_t> approval;
  std::vector<CredentialUse> credentials;
};

struct OutcomeRecord {
  std::uint64_t decision = 0;  // Its seq.
  std::optional<int> status;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::string error;
  std::vector<CredentialUse> credentials;  // Those that turned up in the body after the decision.
  std::optional<std::uint64_t> same_as;    // Another decision on the same request, whose outcome has the details.
};

struct FileIncident {
  std::string kind;
  std::string path;  // Either may be empty.
  std::string cause;
};

struct EndRecord {
  int exit_status = 0;
  std::vector<FileIncident> incidents;
};

using Record = std::variant<StartRecord, DecisionRecord, OutcomeRecord, EndRecord, ApprovalRecord>;

}  // namespace postern::gateway
