// What approvals put in the log.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "audit/record/moment.h"
#include "policy/ir/rule.h"

namespace postern::gateway {

class JsonWriter;

// What makes a run on a gate of a hub its requester's.
struct HubStart {
  std::string gate;
  std::string confirmation;  // Its id at the hub. Empty on a gate with an owner.
  std::uint64_t rules = 0;   // The serial of the rule set in force.
};

// Who started a run, by an approver's name.
struct Requester {
  std::string name;             // Empty if no approver did.
  std::string signature;        // From `--as`. Without one, the name is the Linux user's.
  std::optional<HubStart> hub;  // With it, the name is of whoever confirmed the run, or of the gate's owner.
};

// Goes with the decision on an action that is held.
struct HeldAction {
  std::string content;  // Within a run, the same for an action and its retries, and for nothing else.
  std::string stored;   // The decision's members as a JSON object. The encoder fills it in.
};

struct ApprovalRecord {
  struct Requested {
    std::string action_digest;
    std::vector<policy::Quorum> needs;
    audit::Moment expires;
  };
  struct Answered {
    bool approves = false;
    std::uint32_t uid = 0;  // Of whoever brought the answer.
    std::string user;
    std::string reason;
    std::string approver;  // With the next two, only for a signed answer; alone, for a denial at the hub.
    std::string signed_text;
    std::string signature;
    bool is_from_hub = false;
  };
  struct Used {
    std::vector<std::uint64_t> covers;  // The `ask` decisions that go on.
  };
  struct Expired {
    std::string cause;
  };

  std::string id;
  std::uint64_t decision = 0;  // The one that opened the request.
  audit::Moment at;
  std::variant<Requested, Answered, Used, Expired> event;
};

void write_requester(JsonWriter& json, const Requester& requester);
void write_approval(JsonWriter& json, const ApprovalRecord& approval);

}  // namespace postern::gateway
