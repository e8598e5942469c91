// The part of Holding that people talk to.
#include <algorithm>
#include <future>
#include <utility>

#include <fmt/core.h>

#include "audit/record/moment.h"
#include "gateway/approvals/holding.h"
#include "gateway/approvals/signing/hub_keys.h"
#include "gateway/hub/client/approval_desk.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

bool may_see(const ControlCaller& caller, const Ledger::Request& request) {
  return caller.is_owner || request.terms.names(caller.name);
}

void add_progress(RequestView& view, const Ledger::Request& request) {
  view.expires = request.expires;
  view.is_approved = request.is_approved();
  for (const Ledger::Answer& answer : request.approvals) view.approved_by.push_back(answer.name);
}

}  // namespace

bool Holding::may_call(const ControlCaller& caller) const {
  const auto names_caller = [&](const auto& named) { return find_approver(*named->ir, caller.name) != nullptr; };
  const std::shared_ptr<const Rulebook> rulebook = gate_.rulebook();
  return caller.is_owner || std::ranges::any_of(rulebook->policies(), names_caller);
}

ControlReply Holding::serve(const ControlCaller& caller, const ControlCall& call) {
  // A gate that is cut off does not learn of withdrawn keys, or of denials.
  if (desk_ && call.verb == ControlCall::Verb::approve && !desk_->reaches_hub()) return {.error = hub_is_unreachable};
  const auto task = std::make_shared<std::packaged_task<ControlReply()>>([&] {
    return call.verb == ControlCall::Verb::list ? ControlReply{.requests = list(caller, call)}
                                                : take_answer(caller, call);
  });
  std::future<ControlReply> reply = task->get_future();
  worker_.post([task] { (*task)(); });
  return reply.get();
}

std::vector<RequestView> Holding::list(const ControlCaller& caller, const ControlCall& call) const {
  std::vector<RequestView> views;
  for (const auto& [id, view] : views_) {
    const Ledger::Request* request = ledger_.find(id);
    if (request == nullptr || !view.id.starts_with(call.id) || !may_see(caller, *request)) continue;
    views.push_back(call.ids_only ? RequestView{.id = view.id, .requested = view.requested} : view);
    add_progress(views.back(), *request);
    if (desk_ && !call.id.empty()) views.back().ssh_keys = hub_ssh_keys(*gate_.rulebook()->policies().back()->ir);
  }
  return views;
}

ControlReply Holding::take_answer(const ControlCaller& caller, const ControlCall& call) {
  const auto place = std::ranges::find(views_, call.id, [](const auto& entry) { return entry.second.id; });
  const Ledger::Request* request = place == views_.end() ? nullptr : ledger_.find(place->first);
  if (request == nullptr || !may_see(caller, *request)) return {.error = "it no longer waits"};
  const RequestView& view = place->second;

  Ledger::Answer answer{.approves = call.verb == ControlCall::Verb::approve,
                        .from_owner = caller.is_owner,
                        .name = caller.name.empty() ? fmt::format("uid {}", caller.uid) : caller.name,
                        .reason = call.reason,
                        .at = audit::moment_now()};
  ApprovalRecord::Answered record{
      .approves = answer.approves, .uid = caller.uid, .user = caller.name, .reason = call.reason};
  if (!call.signature.empty() && request->terms.needs_signature()) {
    if (!find_signer(view, call.signature, answer, record)) {
      return {.error = "the signature is not an Ed25519 signature of this answer"};
    }
    if (!caller.is_owner && answer.name != caller.name) return {.error = "that is another approver's key"};
  }
  return count_answer(view, answer, record);
}

bool Holding::find_signer(const RequestView& view, const std::string& signature, Ledger::Answer& answer,
                          ApprovalRecord::Answered& record) const {
  record.signed_text = text_to_sign(view, answer.approves);
  record.signature = signature;
  const std::shared_ptr<const Rulebook> rulebook = gate_.rulebook();
  answer.key = signing_key(*rulebook->policies().back()->ir, answer.name, signature, record.signed_text).value_or("");
  if (answer.key.empty()) return false;
  if (const std::string holder = hub_holder_of(answer.key); !holder.empty()) {
    answer.hub_key = std::exchange(answer.key, hub_identity(holder));
    answer.name = record.approver = holder;
  } else if (const Person* person = ledger_.requests().at(view.decision).terms.holder_of(answer.key)) {
    answer.name = record.approver = person->name;
  }
  return true;
}

ControlReply Holding::count_answer(RequestView view, const Ledger::Answer& answer,
                                   const ApprovalRecord::Answered& record) {
  if (std::optional<std::string> objection = ledger_.objection(view.decision, answer)) return {.error = *objection};

  const Recorded recorded = recorder_.append_and_wait(ApprovalRecord{view.id, view.decision, answer.at, record});
  const auto* failure = std::get_if<WriteFailure>(&recorded);
  // A denial holds even if it cannot be written.
  if (failure != nullptr && answer.approves) return {.error = not_recorded(*failure).cause};
  for (const Id told : ledger_.answer(view.decision, answer)) {
    const SharedAttempt attempt = release(told).attempt;
    refuse(attempt, denial_of(*attempt, answer));
  }
  if (!answer.approves) views_.erase(view.decision);
  if (!answer.approves && desk_) desk_->report(view.decision, hub::RequestState::denied);
  if (failure != nullptr) return {.error = "it is denied, but " + not_recorded(*failure).cause};
  if (!answer.approves) return {.requests = {view}};
  const Ledger::Request* request = ledger_.find(view.decision);
  if (request == nullptr) return {.error = "it has just expired"};
  add_progress(view, *request);
  const hub::RequestState state = view.is_approved ? hub::RequestState::approved : hub::RequestState::waiting;
  if (desk_) desk_->report(view.decision, state, view.approved_by, view.expires);
  return {.requests = {view}, .goes_on = view.is_approved && !request->waiting.empty()};
}

}  // namespace postern::gateway
