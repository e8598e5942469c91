#include "gateway/approvals/holding.h"

#include <algorithm>
#include <future>

#include <fmt/core.h>

#include "audit/approval/signed_text.h"
#include "audit/encoding/sodium.h"
#include "audit/record/moment.h"
#include "gateway/approvals/view/portrait.h"
#include "gateway/hub/client/approval_desk.h"
#include "grammar/text/text.h"
#include "sandbox/os/user.h"

namespace postern::gateway {
namespace {

constexpr std::size_t secret_bytes = 32;
constexpr auto ask_again = "Send it again to ask anew.";

Refusal failure_of(const Attempt& attempt, const std::exception& error) {
  return attempt.refusal("it needs approval, and cannot be held: " + grammar::printable(error.what()),
                         "Nothing was done. Try again.");
}

std::vector<policy::Quorum> quorums_of(const Terms& terms) {
  std::vector<policy::Quorum> quorums;
  for (const Need& need : terms.needs) {
    quorums.push_back({.count = need.count});
    for (const Person& person : need.people) quorums.back().people.push_back(person.name);
  }
  return quorums;
}

}  // namespace

Refusal denial_of(const Attempt& attempt, const Ledger::Answer& denial) {
  const std::string reason = denial.reason.empty() ? "" : ": " + denial.reason;
  return attempt.refusal(grammar::printable(fmt::format("denied by {}{}", denial.name, reason)),
                         "Do not try again unless a person tells you to.");
}

Holding::Holding(Gate& gate, Recorder& recorder, const GateOptions& options)
    : gate_(gate),
      recorder_(recorder),
      options_(options),
      ledger_(audit::moment_now, options.max_requests),
      notifier_(options),
      worker_([this] { return advance(); }) {
  connect_to_hub();
}

Holding::~Holding() { close(); }

std::vector<std::string> Holding::requester_names() const {
  return {sandbox::user_name(::getuid()), gate_.requester().name};
}

void Holding::hold(Attempt attempt) {
  is_in_use_ = true;
  std::ranges::stable_partition(attempt.rulings, needs_approval);
  const auto shared = std::make_shared<Attempt>(std::move(attempt));
  try {
    worker_.post([this, shared] { begin(shared); });
  } catch (const std::system_error& no_thread) {
    gate_.refuse(shared->rulings.front(), failure_of(*shared, no_thread), shared->done);
  }
}

bool Holding::covers(const Grant& grant, const Rulebook& rulebook, const Ruling& ruling) const {
  const auto judge = [&](const Rulebook& part) { return std::vector{gate_.judge(part, ruling.action)}; };
  return grant.terms.include(Attempt{.particulars = {.judge = judge}}.demands(gate_, rulebook, requester_names()));
}

void Holding::close() {
  if (!is_in_use_.exchange(false)) {
    is_closed_ = true;
    return;
  }
  const auto on_worker = [this](const std::function<void()>& job) {
    const auto task = std::make_shared<std::packaged_task<void()>>(job);
    worker_.post([task] { (*task)(); });
    task->get_future().wait();
  };
  std::unique_ptr<ControlServer> server;
  on_worker([&] {
    is_closed_ = true;
    server = std::move(server_);
    while (!ledger_.requests().empty()) {
      const Ledger::Request request = ledger_.remove(ledger_.requests().begin()->first).value();
      if (!request.denial) end(request, "the run ended");
    }
    for (const Overdue& overdue : std::exchange(overdue_, {})) give_up(overdue.attempt);
  });
  if (desk_) desk_->stop();
  // Its calls wait for the worker, so it cannot be stopped there.
  server.reset();
  while (const int left = unpublished_) unpublished_.wait(left);
}

void Holding::begin(const SharedAttempt& attempt) {
  std::optional<Refusal> obstacle;
  try {
    if (is_closed_) throw std::runtime_error("the run is ending");
    Particulars& particulars = attempt->particulars;
    if (!particulars.rulebook) particulars.rulebook = gate_.rulebook();
    attempt->terms = attempt->demands(gate_, *particulars.rulebook, requester_names());
    // The rulings count even if the policy has changed since.
    for (const Ruling& ruling : attempt->rulings) {
      if (needs_approval(ruling)) attempt->terms.add(*ruling.policy->ir, ruling.decision, requester_names());
    }
    add_hub_terms(attempt->terms, *particulars.rulebook);
    obstacle = attempt->obstacle();
    if (!obstacle && desk_) desk_->start();
    if (!obstacle && !server_) {
      secret_ = audit::random_bytes(secret_bytes);
      server_ = std::make_unique<ControlServer>(
          control_name(gate_.state_folder(), recorder_.run_id()),
          [this](const ControlCaller& caller) { return may_call(caller); },
          [this](const ControlCaller& caller, const ControlCall& call) { return serve(caller, call); });
    }
    if (!attempt->deadline) attempt->deadline = audit::moment_now() + hold_time(*particulars.rulebook, options_.hold);
  } catch (const std::exception& error) {
    obstacle = failure_of(*attempt, error);
  }
  if (obstacle) return gate_.refuse(attempt->rulings.front(), *obstacle, attempt->done);

  const std::string content = attempt->content(secret_);
  for (Ruling& ruling : attempt->rulings) ruling.held = std::make_shared<HeldAction>(HeldAction{.content = content});
  gate_.record(attempt->rulings, [this, attempt](std::variant<std::vector<std::uint64_t>, Refusal> recorded) {
    if (const auto* refusal = std::get_if<Refusal>(&recorded)) return attempt->done(*refusal);
    attempt->decisions = std::get<0>(std::move(recorded));
    worker_.post([this, attempt] { arrive(attempt); });
  });
}

void Holding::arrive(const SharedAttempt& attempt) {
  if (is_closed_) return refuse(attempt, attempt->refusal("the run ended", ask_again));
  const Id id = attempt->decisions.front();
  const Ledger::Arrival arrival =
      ledger_.arrive({id, attempt->rulings.front().held->content, attempt->terms, attempt->deadline.value()});
  if (arrival.denial) return refuse(attempt, denial_of(*attempt, *arrival.denial));
  if (arrival.kind == Ledger::Arrival::Kind::too_many) {
    return refuse(attempt, attempt->refusal(fmt::format("too many requests wait for approval: a run may have {}",
                                                        options_.max_requests),
                                            "Try again once some of them are answered."));
  }
  if (arrival.kind == Ledger::Arrival::Kind::opened) open(*attempt, ledger_.requests().at(id));
  const std::function<void()> withdraw = [this, id] { worker_.post([this, id] { give_up(id); }); };
  waiting_[id] = {
      attempt, short_id(recorder_.run_id(), arrival.request),
      std::make_unique<std::stop_callback<std::function<void()>>>(attempt->particulars.withdrawn, withdraw)};
}

void Holding::open(const Attempt& attempt, const Ledger::Request& request) {
  RequestView view = portray(attempt);
  view.run = recorder_.run_id();
  view.decision = request.id;
  view.id = short_id(view.run, request.id);
  view.agent = grammar::printable(gate_.agent());
  view.user = grammar::printable(sandbox::user_label(::getuid()));
  view.requester = gate_.requester().name;
  view.expires = request.expires;
  if (desk_) view.link = desk_->link_to(view.id);
  const ApprovalRecord::Requested requested{audit::action_digest(view.record), quorums_of(request.terms),
                                            request.expires};
  ApprovalRecord record{view.id, request.id, audit::moment_now(), requested};
  ++unpublished_;
  recorder_.append(std::move(record), [this, view = std::move(view)](const Recorded& recorded) {
    worker_.post([this, view, recorded] { publish(view, recorded); });
  });
}

// Only now can it be answered, so that no answer is on record without its request.
void Holding::publish(const RequestView& view, const Recorded& recorded) {
  --unpublished_;
  unpublished_.notify_all();
  if (!ledger_.requests().contains(view.decision)) return;
  if (const auto* failure = std::get_if<WriteFailure>(&recorded)) {
    return end(ledger_.remove(view.decision).value(), not_recorded(*failure).cause);
  }
  if (desk_ && !desk_->open(view)) return end(ledger_.remove(view.decision).value(), "it is too large for the hub");
  views_[view.decision] = view;
  notifier_.announce(view, views_.size(), *gate_.rulebook());
}

Worker::Alarm Holding::advance() {
  while (const std::optional<Ledger::Waiter> turn = ledger_.next_turn()) take_turn(*turn);
  const Ledger::Lapsed lapsed = ledger_.lapse();
  for (const Ledger::Waiter& waiter : lapsed.attempts) {
    desk_ ? overdue_.push_back({waiter.request, waiter.attempt}) : give_up(waiter.attempt);
  }
  for (const Ledger::Request& request : lapsed.requests) {
    end(request, request.is_approved() ? "it was not used in time" : "it was not approved in time");
  }
  call_rounds_for_overdue();
  // A deadline in some far century would overflow the clock.
  const std::optional<audit::Moment> next = ledger_.next_lapse();
  return next ? Worker::Alarm(std::min(*next, audit::moment_now() + std::chrono::hours(1))) : std::nullopt;
}

// The attempt leaves the ledger, one way or another.
void Holding::take_turn(Ledger::Waiter turn) {
  const SharedAttempt attempt = waiting_.at(turn.attempt).attempt;
  Refusal refusal = attempt->refusal("the policy changed while it waited for approval", "Send it again.");
  try {
    const Particulars& particulars = attempt->particulars;
    if (particulars.withdrawn.stop_requested() || !particulars.is_wanted()) return give_up(turn.attempt);
    const std::shared_ptr<const Rulebook> rulebook = gate_.rulebook();
    if (rests_on_withdrawn_key(ledger_.requests().at(turn.request))) {
      return end(ledger_.remove(turn.request).value(), "the hub has withdrawn a key that approved it");
    }
    std::optional<std::vector<Ruling>> again = attempt->judge_again(gate_, *rulebook);
    if (again && rulebook == particulars.rulebook && have_same_grounds(attempt->rulings, *again)) {
      std::optional<Ledger::Use> use = ledger_.use(turn, attempt->terms);
      return use ? spend(*use, release(turn.attempt).attempt) : give_up(turn.attempt);
    }
    if (again) {
      // It starts over as its own retry, which uses the approval if the same people are to be asked.
      for (const std::uint64_t decision : attempt->decisions) {
        recorder_.append_later(OutcomeRecord{.decision = decision, .error = "refused: it is decided again"});
      }
      Attempt next{.particulars = particulars, .done = attempt->done, .deadline = attempt->deadline};
      next.particulars.rulebook = rulebook;
      release(turn.attempt);
      if (std::ranges::none_of(*again, is_refused) && std::ranges::any_of(*again, needs_approval)) {
        next.rulings = std::move(*again);
        return hold(std::move(next));
      }
      return gate_.admit(std::move(*again), std::move(next.particulars), std::move(next.done));
    }
  } catch (const std::exception& error) {
    refusal = failure_of(*attempt, error);
  }
  release(turn.attempt);
  refuse(attempt, refusal);
}

void Holding::spend(const Ledger::Use& use, const SharedAttempt& attempt) {
  const Ledger::Request& request = use.request;
  const std::string id = short_id(recorder_.run_id(), request.id);
  views_.erase(request.id);
  if (desk_) desk_->report(request.id, hub::RequestState::used);
  ApprovalRecord::Used used;
  for (std::size_t i = 0; i < attempt->rulings.size(); ++i) {
    if (needs_approval(attempt->rulings[i])) used.covers.push_back(attempt->decisions[i]);
  }
  Grant grant{.content = request.content, .terms = request.terms};
  recorder_.append(ApprovalRecord{id, request.id, use.at, used}, [this, attempt, grant](const Recorded& recorded) {
    if (const auto* failure = std::get_if<WriteFailure>(&recorded)) return refuse(attempt, not_recorded(*failure));
    const auto spent = std::make_shared<Grant>(grant);
    spent->use = std::get<std::uint64_t>(recorded);
    const auto& seqs = attempt->decisions;
    attempt->done(Admitted{seqs.front(), spent, {seqs.begin() + 1, seqs.end()}});
  });
  for (const auto& [other, deadline] : request.waiting) {
    const SharedAttempt late = release(other).attempt;
    refuse(late, late->refusal(fmt::format("approval {} was for one request, and an identical one has used it", id),
                               "That one went on. Send this again only if it should happen twice."));
  }
}

void Holding::end(const Ledger::Request& request, const std::string& cause) {
  const std::string id = short_id(recorder_.run_id(), request.id);
  views_.erase(request.id);
  if (desk_) desk_->report(request.id, hub::RequestState::expired);
  recorder_.append_later(ApprovalRecord{id, request.id, audit::moment_now(), ApprovalRecord::Expired{cause}});
  for (const auto& [waiter, deadline] : request.waiting) {
    const SharedAttempt attempt = release(waiter).attempt;
    refuse(attempt, attempt->refusal(fmt::format("request {} for approval expired: {}", id, cause), ask_again));
  }
}

Holding::Waiting Holding::release(Id attempt) {
  ledger_.leave(attempt);
  auto node = waiting_.extract(attempt);
  return node ? std::move(node.mapped()) : Waiting();
}

void Holding::give_up(Id id) {
  const Waiting waiting = release(id);
  if (!waiting.attempt) return;
  Refusal refusal =
      waiting.attempt->refusal(fmt::format("waiting for approval (id {}), try again later", waiting.request),
                               fmt::format("A person must approve it ({}). Then send the very same thing again.",
                                           refusal_of(waiting.attempt->rulings.front()).value().cause));
  refusal.awaits_approval = true;
  refuse(waiting.attempt, refusal);
}

// The caller hears of it only after the log, so a request whose id it is given can already be listed.
void Holding::refuse(const SharedAttempt& attempt, const Refusal& refusal) {
  gate_.note_refusal(attempt->rulings.front().action, refusal);
  for (const std::uint64_t decision : attempt->decisions) {
    const bool is_last = decision == attempt->decisions.back();
    recorder_.append(OutcomeRecord{.decision = decision, .error = "refused: " + refusal.cause},
                     [attempt, refusal, is_last](const Recorded& /*kept and retried*/) {
                       if (is_last) attempt->done(refusal);
                     });
  }
}

}  // namespace postern::gateway
