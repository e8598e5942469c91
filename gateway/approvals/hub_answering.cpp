// The part of Holding that talks to a hub.
#include <algorithm>

#include <fmt/core.h>

#include "audit/record/moment.h"
#include "gateway/approvals/holding.h"
#include "gateway/approvals/signing/hub_keys.h"
#include "gateway/hub/client/approval_desk.h"
#include "grammar/text/text.h"
#include "policy/ir/setting.h"

namespace postern::gateway {

void Holding::connect_to_hub() {
  if (!gate_.requester().hub) return;
  std::optional<hub::Enrolment> enrolment = hub::read_enrolment(gate_.state_folder());
  if (!enrolment) throw std::runtime_error("the gate has logged out of its hub while this run began");
  desk_ = std::make_unique<hub::ApprovalDesk>(
      std::move(*enrolment), recorder_.run_id(), gate_.requester(),
      [this](hub::Round round) { worker_.post([this, round = std::move(round)] { take_round(round); }); });
}

void Holding::add_hub_terms(Terms& terms, const Rulebook& rulebook) const {
  const auto& policies = rulebook.policies();
  if (desk_) {
    const auto has_four_eyes = [](const auto& named) {
      return named->ir->settings().enabled(policy::Setting::approval_four_eyes);
    };
    return terms.add_hub(gate_.requester().name, std::ranges::any_of(policies, has_four_eyes));
  }
  if (has_hub_approvers(*policies.back()->ir)) {
    throw std::runtime_error("this run began before the gate logged in, so it is nobody's; start it again");
  }
}

std::string Holding::hub_holder_of(const std::string& key) const {
  const std::shared_ptr<const Rulebook> rulebook = gate_.rulebook();
  const std::string name = gateway::hub_holder_of(*rulebook->policies().back()->ir, key);
  const auto agrees = [&](const auto& named) { return gateway::hub_holder_of(*named->ir, key) == name; };
  return std::ranges::all_of(rulebook->policies(), agrees) ? name : "";
}

bool Holding::rests_on_withdrawn_key(const Ledger::Request& request) const {
  return std::ranges::any_of(request.approvals, [&](const Ledger::Answer& answer) {
    return !answer.hub_key.empty() && hub_holder_of(answer.hub_key) != answer.name;
  });
}

void Holding::call_rounds_for_overdue() {
  for (Overdue& overdue : overdue_) {
    if (!overdue.round && (views_.contains(overdue.request) || ledger_.find(overdue.request) == nullptr)) {
      overdue.round = desk_->call_round();
    }
  }
}

void Holding::take_round(const hub::Round& round) {
  if (is_closed_) return;
  for (const hub::HubAnswer& answer : round.answers) take_hub_answer(answer);
  std::erase_if(unheeded_, [&](const auto& entry) { return !views_.contains(entry.first); });

  std::vector<Id> ending;
  const auto has_had_round = [&](const Overdue& overdue) { return overdue.round && *overdue.round <= round.number; };
  for (const Overdue& overdue : overdue_) {
    if (has_had_round(overdue)) ending.push_back(overdue.attempt);
  }
  std::erase_if(overdue_, has_had_round);
  for (const auto& [id, request] : ledger_.requests()) {
    if (!round.is_outage || request.is_approved()) continue;
    for (const auto& [attempt, deadline] : request.waiting) ending.push_back(attempt);
  }
  if (!round.failure) {
    has_told_of_outage_ = false;
    for (const Id attempt : ending) give_up(attempt);
    return;
  }
  if (!ending.empty() && !std::exchange(has_told_of_outage_, true)) {
    options_.say("there are no new approvals for now: " + grammar::printable(*round.failure));
  }
  for (const Id id : ending) {
    const SharedAttempt attempt = release(id).attempt;
    if (!attempt) continue;
    Refusal refusal = attempt->refusal(hub_is_unreachable, "");
    refusal.awaits_approval = true;
    refuse(attempt, refusal);
  }
}

// The hub repeats each answer, so one that is ahead of this gate's rule set counts as soon as that has come.
void Holding::take_hub_answer(const hub::HubAnswer& given) {
  const Ledger::Request* request = views_.contains(given.decision) ? ledger_.find(given.decision) : nullptr;
  if (request == nullptr) return;
  const bool is_counted = std::ranges::count(request->approvals, given.person, &Ledger::Answer::name) > 0;
  if (given.approves && (is_counted || request->is_approved())) return;

  const RequestView view = views_.at(given.decision);
  // Whoever the hub lets deny may do so, as the run's owner may.
  Ledger::Answer answer{.approves = given.approves,
                        .from_owner = !given.approves,
                        .name = given.person,
                        .reason = given.reason.substr(0, max_reason_bytes),
                        .at = given.approves ? audit::moment_now() - given.age : audit::moment_now()};
  ApprovalRecord::Answered record{
      .approves = given.approves, .reason = answer.reason, .approver = given.person, .is_from_hub = true};
  std::string error;
  if (given.approves && (!find_signer(view, given.signature, answer, record) || answer.hub_key.empty())) {
    error = "no key of theirs in this gate's rule set signed it";
  } else {
    error = count_answer(view, answer, record).error;
  }
  if (!error.empty() && unheeded_.emplace(given.decision, given.person).second) {
    options_.say(grammar::printable(
        fmt::format("the answer of {} to request {} does not count: {}", given.person, view.id, error)));
  }
}

}  // namespace postern::gateway
