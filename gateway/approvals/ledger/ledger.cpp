#include "gateway/approvals/ledger/ledger.h"

#include <algorithm>

#include "audit/record/moment.h"

namespace postern::gateway {

bool Ledger::Request::is_approved() const {
  if (denial || approvals.empty()) return false;
  if (terms.needs_hub_approver && std::ranges::none_of(approvals, is_hub_identity, &Answer::key)) return false;
  return std::ranges::all_of(terms.needs, [&](const Need& need) {
    const auto counts = [&](const Answer& a) { return std::ranges::count(need.people, a.key, &Person::key) > 0; };
    return std::ranges::count_if(approvals, counts) >= need.count;
  });
}

Ledger::Arrival Ledger::arrive(Attempt attempt) {
  const audit::Moment now = clock_();
  std::size_t waiting = 0;
  Request* same = nullptr;
  for (auto& [id, request] : requests_) {
    waiting += request.waiting.size();
    if (now < request.expires && request.content == attempt.content && request.terms == attempt.terms) same = &request;
  }
  if (same != nullptr && same->denial) {
    Arrival arrival{Arrival::Kind::denied, same->id, same->denial};
    requests_.erase(arrival.request);
    return arrival;
  }
  const audit::Moment deadline = waiting < limit_ ? attempt.deadline : now;
  if (same != nullptr) {
    same->waiting.emplace(attempt.id, deadline);
    return {Arrival::Kind::joined, same->id};
  }
  if (requests_.size() >= limit_) return {Arrival::Kind::too_many};
  const audit::Moment expires = std::max(attempt.deadline, now) + attempt.terms.expiry;
  requests_[attempt.id] = {.id = attempt.id,
                           .content = std::move(attempt.content),
                           .terms = std::move(attempt.terms),
                           .expires = expires,
                           .waiting = {{attempt.id, deadline}}};
  return {Arrival::Kind::opened, attempt.id};
}

void Ledger::leave(Id attempt) {
  for (auto& [id, request] : requests_) request.waiting.erase(attempt);
}

const Ledger::Request* Ledger::find(Id request) const {
  const auto found = requests_.find(request);
  return found != requests_.end() && !found->second.denial && clock_() < found->second.expires ? &found->second
                                                                                               : nullptr;
}

std::optional<std::string> Ledger::objection(Id id, const Answer& answer) const {
  const Request* request = find(id);
  if (request == nullptr) return "it no longer waits";
  if (answer.approves && request->is_approved()) return "it is approved already";
  const Terms& terms = request->terms;
  if (!terms.needs_signature()) {
    return answer.from_owner ? std::nullopt : std::optional("only the user who started the run can answer it");
  }
  if (answer.key.empty()) {
    return answer.from_owner && !answer.approves ? std::nullopt : std::optional("it needs an approver's signature");
  }
  const Person signer{answer.name, answer.key};
  const bool is_hubs = terms.needs_hub_approver && is_hub_identity(answer.key);
  const Person* person = is_hubs ? &signer : terms.holder_of(answer.key);
  if (person == nullptr) return "that key is not one of its approvers'";
  if (!answer.approves) return std::nullopt;
  if (terms.requesters.empty()) return "its run has no requester";
  if (terms.is_requester(*person) && !terms.trusts_requester)
    return person->name + " started the run, and so cannot approve its requests";
  if (std::ranges::count(request->approvals, answer.key, &Answer::key) > 0) {
    return person->name + " has approved it already";
  }
  return std::nullopt;
}

std::vector<Ledger::Id> Ledger::answer(Id id, const Answer& answer) {
  if (objection(id, answer)) return {};
  Request& request = requests_.at(id);
  // The oldest answer starts the time, so that no approval is older than the expiry when it is used.
  const audit::Moment lapses = answer.at + request.terms.expiry;
  request.expires = request.approvals.empty() ? lapses : std::min(request.expires, lapses);
  if (answer.approves) {
    request.approvals.push_back(answer);
    return {};
  }
  request.denial = answer;
  std::vector<Id> told;
  told.reserve(request.waiting.size());
  for (const auto& [attempt, deadline] : request.waiting) told.push_back(attempt);
  if (!told.empty()) requests_.erase(id);
  return told;
}

std::optional<Ledger::Waiter> Ledger::next_turn() const {
  const audit::Moment now = clock_();
  for (const auto& [id, request] : requests_) {
    if (request.is_approved() && now < request.expires && !request.waiting.empty()) {
      return Waiter{id, request.waiting.rbegin()->first};
    }
  }
  return std::nullopt;
}

std::optional<Ledger::Use> Ledger::use(Waiter waiter, const Terms& terms) {
  const audit::Moment now = clock_();
  const auto found = requests_.find(waiter.request);
  if (found == requests_.end()) return std::nullopt;
  Request& request = found->second;
  if (now >= request.expires || !request.is_approved() || request.terms != terms) return std::nullopt;
  if (request.waiting.erase(waiter.attempt) == 0) return std::nullopt;
  return Use{std::move(requests_.extract(found).mapped()), now};
}

Ledger::Lapsed Ledger::lapse() {
  const audit::Moment now = clock_();
  Lapsed lapsed;
  for (auto place = requests_.begin(); place != requests_.end();) {
    Request& request = place->second;
    if (now >= request.expires) {
      if (!request.denial) lapsed.requests.push_back(std::move(request));
      place = requests_.erase(place);
      continue;
    }
    for (auto waiter = request.waiting.begin(); waiter != request.waiting.end();) {
      const bool is_over = now >= waiter->second;
      if (is_over) lapsed.attempts.push_back({request.id, waiter->first});
      waiter = is_over ? request.waiting.erase(waiter) : std::next(waiter);
    }
    ++place;
  }
  return lapsed;
}

std::optional<audit::Moment> Ledger::next_lapse() const {
  if (requests_.empty()) return std::nullopt;
  audit::Moment next = audit::Moment::max();
  for (const auto& [id, request] : requests_) {
    next = std::min(next, request.expires);
    for (const auto& [attempt, deadline] : request.waiting) next = std::min(next, deadline);
  }
  return next;
}

std::optional<Ledger::Request> Ledger::remove(Id request) {
  auto node = requests_.extract(request);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

}  // namespace postern::gateway
