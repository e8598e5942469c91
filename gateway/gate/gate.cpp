#include "gateway/gate/gate.h"

#include <algorithm>
#include <cstdio>
#include <new>

#include <fmt/core.h>

#include "gateway/approvals/holding.h"
#include "gateway/gate/reloader.h"
#include "gateway/gate/tally.h"
#include "gateway/hub/client/link.h"
#include "grammar/text/text.h"
#include "policy/load/hub_layer.h"

namespace postern::gateway {
namespace {

std::optional<Refusal> lockout_for(const hub::Link* link, const Ruling& ruling) {
  std::optional<Refusal> refusal = link != nullptr ? link->lockout() : std::nullopt;
  if (refusal) refusal->action = short_description(ruling.action);
  return refusal;
}

// `places` has just given the gate's first policy.
Requester with_rule_set(Requester requester, const policy::Places& places) {
  if (!places.hub) return requester;
  if (!requester.hub) throw std::runtime_error("on a gate that is logged in, a run must belong to a person");
  requester.hub->rules = places.hub->last_serial();
  return requester;
}

}  // namespace

Refusal not_recorded(const WriteFailure& failure) {
  // The log's thread has a heap of its own, so it can run short before a crowd is turned away.
  const bool lacks_memory = failure.cause == std::bad_alloc().what();
  return {.kind = Refusal::Kind::not_recorded,
          .cause = lacks_memory ? "the gate has run out of memory, so the evidence log cannot be written"
                                : "the evidence log cannot be written: " + grammar::printable(failure.cause),
          .next_step = "Nothing was done. Try again once the log can be written."};
}

void say_on_stderr(const std::string& message) { std::fputs(fmt::format("postern: {}\n", message).c_str(), stderr); }

Gate::Gate(Recorder& recorder, policy::Places places, const policy::Loaded& loaded, GateOptions options)
    : recorder_(recorder),
      options_(std::move(options)),
      first_policy_(name_policy(loaded.policy)),
      state_folder_(places.state),
      requester_(with_rule_set(identify_requester(*first_policy_, recorder.run_id(), options_.requester), places)),
      reloader_(std::make_unique<Reloader>(std::move(places), loaded, first_policy_, options_)),
      hub_link_(hub::Link::open(state_folder_, options_.say, [this] { reloader_->current(); })),
      tally_(std::make_unique<RefusalTally>("network request")),
      holding_(std::make_unique<Holding>(*this, recorder_, options_)) {
  options_.require_usable(*loaded.policy);
}

Gate::~Gate() = default;

std::shared_ptr<const Rulebook> Gate::rulebook() { return reloader_->current(); }

Ruling Gate::judge(const Rulebook& rulebook, policy::Action action) const {
  action.time = policy::now();
  action.fields.values["agent"] = {options_.agent};
  return rulebook.decide(std::move(action));
}

void Gate::admit(std::vector<Ruling> rulings, Particulars particulars, std::function<void(Admission)> done) {
  if (const auto refused = std::ranges::find_if(rulings, is_refused); refused != rulings.end()) {
    std::optional<Refusal> refusal = lockout_for(hub_link(), *refused);
    if (!refusal) refusal = refusal_of(*refused);
    // Unless it says `deny`, the record alone would read as if the action might have taken place.
    const bool needs_outcome = refused->decision.verdict != policy::Verdict::deny;
    return settle(std::move(*refused), std::move(refusal).value(), needs_outcome, std::move(done));
  }
  if (std::optional<Refusal> lockout = lockout_for(hub_link(), rulings.front())) {
    return refuse(std::move(rulings.front()), std::move(*lockout), std::move(done));
  }
  if (std::ranges::any_of(rulings, needs_approval)) {
    return holding_->hold(
        {.rulings = std::move(rulings), .particulars = std::move(particulars), .done = std::move(done)});
  }
  record(std::move(rulings), [done = std::move(done)](const Decisions& decisions) {
    if (const auto* refusal = std::get_if<Refusal>(&decisions)) return done(*refusal);
    const auto& seqs = std::get<0>(decisions);
    done(Admitted{.decision = seqs.front(), .others = {seqs.begin() + 1, seqs.end()}});
  });
}

void Gate::record(std::vector<Ruling> rulings, std::function<void(Decisions)> done) {
  // Only the recorder's thread uses it.
  const auto decisions = std::make_shared<Decisions>();
  const auto finish = std::make_shared<const std::function<void(Decisions)>>(std::move(done));
  for (Ruling& ruling : rulings) {
    const bool is_last = &ruling == &rulings.back();
    recorder_.append(std::move(ruling), [this, decisions, is_last, finish](const Recorded& recorded) {
      const auto* failure = std::get_if<WriteFailure>(&recorded);
      note_log_state(failure);
      if (failure) *decisions = not_recorded(*failure);
      if (auto* seqs = std::get_if<0>(decisions.get())) seqs->push_back(std::get<std::uint64_t>(recorded));
      if (is_last) (*finish)(std::move(*decisions));
    });
  }
}

void Gate::refuse(Ruling ruling, Refusal refusal, std::function<void(Admission)> done) {
  settle(std::move(ruling), std::move(refusal), true, std::move(done));
}

void Gate::settle(Ruling ruling, Refusal refusal, bool needs_outcome, std::function<void(Admission)> done) {
  note_refusal(ruling.action, refusal);
  recorder_.append(std::move(ruling), [this, needs_outcome, refusal = std::move(refusal),
                                       done = std::move(done)](const Recorded& recorded) {
    const auto* failure = std::get_if<WriteFailure>(&recorded);
    note_log_state(failure);
    if (failure) return done(not_recorded(*failure));
    const std::uint64_t seq = std::get<std::uint64_t>(recorded);
    if (needs_outcome) record_outcome({.decision = seq, .error = "refused: " + refusal.cause});
    done(refusal);
  });
}

void Gate::apply(const Grant& grant, const Rulebook& rulebook, Ruling& ruling) const {
  if (!needs_approval(ruling) || !holding_->covers(grant, rulebook, ruling)) return;
  ruling.approval = grant.use;
  ruling.held = std::make_shared<HeldAction>(HeldAction{.content = grant.content});
}

void Gate::end_approvals() { holding_->close(); }

void Gate::record_outcome(OutcomeRecord outcome) { recorder_.append_later(std::move(outcome)); }

void Gate::note_refusal(const policy::Action& action, const Refusal& refusal) {
  if (const auto* network = std::get_if<policy::NetworkAction>(&action.subject)) {
    tally_->add(network->endpoint.text(), refusal.cause);
    if (options_.on_refused_host) options_.on_refused_host(network->endpoint.text(), refusal.cause);
  }
  if (options_.announces_refusals) options_.say(fmt::format("refused {}: {}", refusal.action, refusal.cause));
}

void Gate::note_log_state(const WriteFailure* failure) {
  const bool failing = failure != nullptr;
  if (log_is_failing_.exchange(failing) == failing) return;
  options_.say(failing ? not_recorded(*failure).cause + "; everything is refused until it can"
                       : "the evidence log can be written again");
}

std::string Gate::summary() const { return tally_->summary(); }

}  // namespace postern::gateway
