#include "gateway/replay/quorums.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "audit/approval/passkey_signature.h"
#include "audit/approval/signed_text.h"
#include "audit/approval/ssh_signature.h"
#include "gateway/approvals/signing/hub_keys.h"
#include "gateway/evidence/lenient.h"
#include "policy/decide/decide.h"
#include "policy/ir/setting.h"

namespace postern::gateway::replay {
namespace {

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

std::optional<std::string> key_of(const policy::Policy& policy, const std::string& name) {
  const auto found = std::ranges::find(policy.approvers(), name, &policy::Approver::name);
  return found == policy.approvers().end() ? std::nullopt : std::optional(identity_of(*found));
}

std::optional<std::string> signer(const Json& signed_part, const std::string& text) {
  return audit::ssh_signer(stored_text(signed_part.at("signature")), audit::signature_namespace, text);
}

// What a retry, another ref of the same push and a decision with the address all have in common.
std::string subject_of(const Json& action,
                       std::initializer_list<const char*> names = {"host", "port", "method", "path", "words"}) {
  Json subject = Json::array();
  for (const char* name : names) {
    const Json member = action.value(name, Json());
    subject.push_back(has_withheld_value(member) ? Json() : member);  // Each digest has a salt of its own.
  }
  return subject.dump();
}

std::multiset<std::string> commands_of_text(const Json& decision) {
  std::multiset<std::string> subjects;
  if (!decision.contains("hook")) return subjects;
  for (const Json& command : decision.at("hook").value("asked_commands", Json::array())) {
    subjects.insert(subject_of(command));
  }
  return subjects;
}

std::vector<policy::Quorum> stored_needs(const Json& request) {
  std::vector<policy::Quorum> needs;
  for (const Json& need : request.at("needs")) needs.push_back({need.at("count"), need.at("of")});
  return needs;
}

std::string first_rule_of(const Json& decision) {
  if (decision.at("rules").empty()) return {};
  const Json& rule = decision.at("rules").front();
  if (!rule.at("name").is_null()) return stored_text(rule.at("name"));
  return fmt::format("{}:{}", stored_text(rule.at("file")), rule.at("line").get<std::uint64_t>());
}

// A record that has no room for all its rules is decided again for them.
std::vector<const policy::Rule*> asking_rules(const Json& decision, const policy::Policy& policy) {
  if (!decision.contains("rules_omitted")) return stored_rules(decision, policy);
  return decide(policy, stored_action(decision.at("action"))).rules;
}

}  // namespace

std::vector<ApprovedAction> RunApprovals::take(const Json& record, std::string_view line) {
  const Json& type = record.at("type");
  if (type == "approval") return take_step(record);
  if (type == "start") take_start(record);
  if (type == "outcome") take_outcome(record);
  if (type == "decision" && record.at("verdict") == "ask" && !lenient::is_agents_prompt(record)) take_ask(record, line);
  return {};
}

void RunApprovals::take_start(const Json& record) {
  require(!starter_, "its run has started before");
  const Json& user = record.at("user");
  Starter starter{user.at("uid"), user.at("name").is_null() ? "" : stored_text(user.at("name"))};
  if (record.contains("hub")) {
    starter.is_at_hub = true;
    starter.requester = stored_text(record.at("requester").at("name"));
    starter.keys = {hub_identity(starter.requester), hub_identity(starter.user)};
  } else if (record.contains("requester")) {
    const Json& requester = record.at("requester");
    const auto policy = policies_.find(record.at("policy"));
    starter.requester = stored_text(requester.at("name"));
    const auto key = key_of(*policy, starter.requester);
    require(key.has_value(), "its requester is no approver of its policy");
    const std::string text = audit::start_text(run_, starter.requester, record.at("policy").get<std::string>());
    require(requester.contains("signature") ? signer(requester, text) == key : starter.requester == starter.user,
            "its requester is not the Linux user, and has not signed the start");
    starter.keys = {*key, key_of(*policy, starter.user).value_or(*key)};
  }
  starter_ = std::move(starter);
}

void RunApprovals::take_ask(const Json& record, std::string_view line) {
  const Json& action = record.at("action");
  Ask ask{.subject = subject_of(action),
          .place = subject_of(action, {"host", "port", "path"}),
          .content = action.value("content", ""),
          .digest = audit::action_digest(line),
          .rule = first_rule_of(record),
          .policy = policies_.find(record.at("policy")),
          .is_program = action.at("kind") == "exec",
          .is_text = record.contains("hook"),
          .commands = commands_of_text(record)};
  for (const policy::Rule* rule : asking_rules(record, *ask.policy)) {
    ask.quorums.insert(ask.quorums.end(), rule->quorums.begin(), rule->quorums.end());
  }
  if (!record.contains("approval")) {
    waiting_.emplace(record.at("seq"), std::move(ask));
    return;
  }
  const auto use = uses_.find(record.at("approval"));
  require(use != uses_.end(), "it goes on by an approval whose use is not in these records of its run");
  Ask& opening = use->second.request.opening;
  const bool is_in_text = !opening.commands.extract(ask.subject).empty();
  require(opening.is_text ? is_in_text : !ask.is_program && use->second.subjects.contains(ask.subject),
          "it covers another action than the one that was approved");
  require_quorum(ask, use->second);
  use_of_decision_.emplace(record.at("seq"), use->first);
}

void RunApprovals::take_outcome(const Json& record) {
  const std::uint64_t decision = record.at("decision");
  const bool has_acted = record.contains("status") || record.at("bytes_sent") != 0;
  if (auto ask = waiting_.extract(decision)) {
    const bool is_refusal = record.contains("error") && stored_text(record.at("error")).starts_with("refused: ");
    require(is_refusal && record.at("bytes_sent") == 0,
            fmt::format("the action of record {} needed approval, and took place without one", decision));
    if (!ask.mapped().content.empty()) refused_.insert(std::move(ask));
  } else if (const auto use = use_of_decision_.find(decision); use != use_of_decision_.end() && has_acted) {
    require(!std::exchange(uses_.at(use->second).has_acted, true), "it is a second action on one approval");
  }
}

std::vector<ApprovedAction> RunApprovals::take_step(const Json& record) {
  const Json& event = record.at("event");
  const std::uint64_t decision = record.at("decision");
  if (event == "requested") {
    // With a short hold, the attempt may have been turned away by now.
    const auto& asks = waiting_.contains(decision) ? waiting_ : refused_;
    require(asks.contains(decision), "it opens a request for what is not an `ask` in these records of its run");
    require(record.at("action_digest") == asks.at(decision).digest, "its digest is not that of the action");
    require(opened_.insert(decision).second, "it opens a request a second time");
    open_.emplace(decision, Request{.opening = asks.at(decision), .needs = stored_needs(record)});
    return {};
  }
  if (event == "denied" || event == "expired") {
    open_.erase(decision);
    return {};
  }
  require(open_.contains(decision),
          "its request is not open: it was used, denied or expired, or is not in these records");
  if (event == "used") return take_use(record, std::move(open_.extract(decision).mapped()));
  require(event == "approved", "it is a step that this version does not know");
  take_approval(record, open_.at(decision));
  return {};
}

void RunApprovals::take_approval(const Json& record, Request& request) const {
  Approval approval{.at = stored_moment(record.at("at"))};
  if (!record.contains("via")) approval.uid = record.at("user").at("uid").get<std::uint64_t>();
  if (record.contains("signature")) {
    approval.text = audit::answer_text(run_, record.at("decision"), request.opening.digest, audit::Answer::approve);
    approval.signature = stored_text(record.at("signature"));
    const bool is_passkeys = audit::is_passkey_signature(approval.signature);
    if (is_passkeys) approval.approver = stored_text(record.at("approver"));
    approval.key = signer(record, approval.text);
    require((approval.key || is_passkeys) && record.at("signed") == approval.text,
            "its signature does not approve this action");
  }
  request.approvals.push_back(std::move(approval));
}

std::vector<ApprovedAction> RunApprovals::take_use(const Json& record, Request request) {
  Use use{std::move(request), stored_moment(record.at("at"))};
  std::vector<ApprovedAction> approved;
  for (const std::uint64_t decision : record.at("covers")) {
    const auto covered = waiting_.extract(decision);
    require(!covered.empty(), fmt::format("it covers record {}, which is no `ask` that still waits", decision));
    const Ask& ask = covered.mapped();
    // A program may come with its script's interpreter, and a request with another method that it may be taken for.
    const bool is_companion = !approved.empty() && ask.place == use.request.opening.place;
    require(ask.content == use.request.opening.content && (is_companion || ask.subject == use.request.opening.subject),
            "it covers another action than the one that was approved");
    if (approved.empty()) find_hub_signers(ask, use);
    std::vector<std::string> signers = require_quorum(ask, use);
    const std::string& requester = starter_->requester.empty() ? starter_->user : starter_->requester;
    approved.push_back({decision, run_, ask.rule, requester, std::move(signers)});
    use.subjects.insert(ask.subject);
    use_of_decision_.emplace(decision, record.at("seq"));
  }
  uses_.emplace(record.at("seq"), std::move(use));
  return approved;
}

void RunApprovals::find_hub_signers(const Ask& ask, Use& use) const {
  require(starter_.has_value(), "who started its run is not in these records");
  const policy::Policy& policy = *ask.policy;
  if (!starter_->is_at_hub && !has_hub_approvers(policy)) return;
  require(starter_->is_at_hub, "its policy is a hub's, and its run belongs to no person");
  const bool trusts_requester = !policy.settings().enabled(policy::Setting::approval_four_eyes);
  const auto lifetime = policy.settings().duration(policy::Setting::approval_expiry);
  for (Approval& approval : use.request.approvals) {
    if (!approval.key) approval.key = signing_key(policy, approval.approver, approval.signature, approval.text);
    const std::string name = approval.key ? hub_holder_of(policy, *approval.key) : "";
    if (name.empty()) continue;
    approval.key = hub_identity(name);
    const bool may_approve = trusts_requester || !is_requesters(*approval.key, policy);
    if (may_approve && use.at - approval.at < lifetime) use.hub_signer = name;
  }
  require(!use.hub_signer.empty(),
          "the action needs an approver of the hub, and has none that signed in time and did not ask for it");
}

std::vector<std::string> RunApprovals::require_quorum(const Ask& ask, const Use& use) const {
  // Where another part of the action has a `by`, those people decide in the owner's place.
  const std::vector<policy::Quorum>& quorums = ask.quorums.empty() ? use.request.needs : ask.quorums;
  const auto lifetime = ask.policy->settings().duration(policy::Setting::approval_expiry);
  std::set<std::string> keys;
  bool owner_approved = false;
  for (const Approval& approval : use.request.approvals) {
    if (use.at - approval.at >= lifetime) continue;
    owner_approved |= approval.uid == starter_->uid;
    if (approval.key && !is_requesters(*approval.key, *ask.policy)) keys.insert(*approval.key);
  }
  require(!quorums.empty() || owner_approved || starter_->is_at_hub,
          "the run's owner had not approved the action, or too long before");
  require(quorums.empty() || !starter_->requester.empty(), "it needs `by`, and its run names no requester");

  std::set<std::string> signers;
  if (starter_->is_at_hub) signers.insert(use.hub_signer);
  for (const policy::Quorum& quorum : quorums) {
    std::set<std::string> unused = keys;
    for (const std::string& name : quorum.people) {
      if (unused.erase(key_of(*ask.policy, name).value_or("")) > 0) signers.insert(name);
    }
    const std::size_t found = keys.size() - unused.size();
    require(found >= quorum.count,
            fmt::format("the action needs {} of {}, and has {} that signed in time and did not ask for it",
                        quorum.count, fmt::join(quorum.people, ", "), found));
  }
  return {signers.begin(), signers.end()};
}

bool RunApprovals::is_requesters(const std::string& key, const policy::Policy& policy) const {
  return starter_->keys.contains(key) || key_of(policy, starter_->requester) == key ||
         key_of(policy, starter_->user) == key;
}

}  // namespace postern::gateway::replay
