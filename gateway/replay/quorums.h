// Checks, from one run's records alone, that each asked action that went on had been approved as its policy demands.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audit/record/moment.h"
#include "gateway/replay/logged_policies.h"
#include "gateway/replay/stored.h"

namespace postern::gateway::replay {

// An asked action that went on rightly.
struct ApprovedAction {
  std::uint64_t decision = 0;
  std::string run;
  std::string rule;                  // The name or place of its first rule. Empty if the default asked.
  std::string requester;             // An approver's name, or else the Linux user's.
  std::vector<std::string> signers;  // Empty if no rule has `by`: then the run's owner approved.
};

class RunApprovals {
 public:
  RunApprovals(std::string run, LoggedPolicies& policies) : run_(std::move(run)), policies_(policies) {}

  // Takes the run's records in order. Throws if this one breaks a rule of approvals.
  std::vector<ApprovedAction> take(const Json& record, std::string_view line);
  // Asked actions that the records show neither as refused nor as approved.
  std::size_t unsettled() const { return waiting_.size(); }

 private:
  struct Starter {
    std::uint64_t uid = 0;
    std::string user;
    std::string requester;       // Empty unless an approver provably started the run.
    std::set<std::string> keys;  // Of those two names, when the run began.
    bool is_at_hub = false;
  };
  struct Ask {
    std::string subject;
    std::string place;
    std::string content;
    std::string digest;
    std::string rule;
    std::shared_ptr<const policy::Policy> policy;
    std::vector<policy::Quorum> quorums;
    bool is_program = false;
    bool is_text = false;                 // Of `run -c`.
    std::multiset<std::string> commands;  // The subjects of that text's asked commands that have yet to start.
  };
  struct Approval {
    std::optional<std::uint64_t> uid;  // Nothing if it came from a hub.
    std::optional<std::string> key;
    audit::Moment at;
    std::string approver;  // With the next two, for a passkey: only a policy can tell its key.
    std::string signature;
    std::string text;
  };
  struct Request {
    Ask opening;
    std::vector<Approval> approvals;
    std::vector<policy::Quorum> needs;
  };
  struct Use {
    Request request;
    audit::Moment at;
    bool has_acted = false;
    std::set<std::string> subjects;  // Of the decisions that it covers.
    std::string hub_signer;          // On a gate of a hub: one of its approvers who could approve, and did.
  };

  void take_start(const Json& record);
  void take_ask(const Json& record, std::string_view line);
  void take_outcome(const Json& record);
  void take_approval(const Json& record, Request& request) const;
  std::vector<ApprovedAction> take_step(const Json& record);
  std::vector<ApprovedAction> take_use(const Json& record, Request request);
  // Goes by the rule set that was in force when the approval was used.
  void find_hub_signers(const Ask& ask, Use& use) const;
  // Throws unless `use` lets `ask` go on. Returns who signed for it.
  std::vector<std::string> require_quorum(const Ask& ask, const Use& use) const;
  bool is_requesters(const std::string& key, const policy::Policy& policy) const;

  std::string run_;
  LoggedPolicies& policies_;
  std::optional<Starter> starter_;
  // Each is by the seq of a record: of the decision, of the one that opened the request, of the `used`.
  std::map<std::uint64_t, Ask> waiting_;
  std::map<std::uint64_t, Ask> refused_;
  std::set<std::uint64_t> opened_;
  std::map<std::uint64_t, Request> open_;
  std::map<std::uint64_t, Use> uses_;
  std::map<std::uint64_t, std::uint64_t> use_of_decision_;
};

}  // namespace postern::gateway::replay
