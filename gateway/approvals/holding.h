// Keeps asked actions waiting: the ledger, with the log, the clock, the control socket and the announcements around it.
// It has no thread and no socket until something is asked.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "gateway/approvals/attempt.h"
#include "gateway/approvals/control/server.h"
#include "gateway/approvals/ledger/ledger.h"
#include "gateway/approvals/notify/notifier.h"
#include "gateway/approvals/view/request_view.h"
#include "gateway/approvals/worker.h"

namespace postern::gateway {

namespace hub {
class ApprovalDesk;
struct HubAnswer;
struct Round;
}  // namespace hub

inline constexpr auto hub_is_unreachable = "Postern cannot reach the approval service, try again later";

// The public methods may be called from any thread. All else runs on the worker's.
class Holding {
 public:
  // All three must outlive it.
  Holding(Gate& gate, Recorder& recorder, const GateOptions& options);
  ~Holding();
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;

  void hold(Attempt attempt);
  bool covers(const Grant& grant, const Rulebook& rulebook, const Ruling& ruling) const;
  // Ends every request, on record. Later ones are refused.
  void close();

 private:
  using Id = Ledger::Id;
  using SharedAttempt = std::shared_ptr<Attempt>;

  struct Waiting {
    SharedAttempt attempt;
    std::string request;  // Its short id.
    std::unique_ptr<std::stop_callback<std::function<void()>>> on_withdrawal;
  };

  // On a gate of a hub, an attempt whose hold is over waits for one more round, to learn what it must be told.
  struct Overdue {
    Id request = 0;
    Id attempt = 0;
    std::optional<std::uint64_t> round;  // Nothing until a round can bring the request to the hub.
  };

  std::vector<std::string> requester_names() const;

  void begin(const SharedAttempt& attempt);
  void arrive(const SharedAttempt& attempt);
  void open(const Attempt& attempt, const Ledger::Request& request);
  void publish(const RequestView& view, const Recorded& recorded);
  Worker::Alarm advance();
  void take_turn(Ledger::Waiter turn);
  void spend(const Ledger::Use& use, const SharedAttempt& attempt);
  void end(const Ledger::Request& request, const std::string& cause);

  Waiting release(Id attempt);
  void give_up(Id id);
  void refuse(const SharedAttempt& attempt, const Refusal& refusal);

  bool may_call(const ControlCaller& caller) const;  // On the server's threads, as is `serve`.
  ControlReply serve(const ControlCaller& caller, const ControlCall& call);
  std::vector<RequestView> list(const ControlCaller& caller, const ControlCall& call) const;
  ControlReply take_answer(const ControlCaller& caller, const ControlCall& call);
  // Puts who signed into `answer` and `record`. False if the signature is not of this answer.
  bool find_signer(const RequestView& view, const std::string& signature, Ledger::Answer& answer,
                   ApprovalRecord::Answered& record) const;
  ControlReply count_answer(RequestView view, const Ledger::Answer& answer, const ApprovalRecord::Answered& record);

  void connect_to_hub();
  void add_hub_terms(Terms& terms, const Rulebook& rulebook) const;
  // Empty unless every policy in force gives the key to that person.
  std::string hub_holder_of(const std::string& key) const;
  bool rests_on_withdrawn_key(const Ledger::Request& request) const;
  void call_rounds_for_overdue();
  void take_round(const hub::Round& round);
  void take_hub_answer(const hub::HubAnswer& given);

  Gate& gate_;
  Recorder& recorder_;
  const GateOptions& options_;
  std::atomic<bool> is_in_use_ = false;
  std::atomic<int> unpublished_ = 0;  // Requests whose records the recorder has yet to report on.

  std::string secret_;
  std::atomic<bool> is_closed_ = false;
  Ledger ledger_;
  std::map<Id, Waiting> waiting_;
  std::map<Id, RequestView> views_;  // Of the open requests whose records are on disk.
  Notifier notifier_;
  std::unique_ptr<ControlServer> server_;
  std::unique_ptr<hub::ApprovalDesk> desk_;  // Null unless the gate is a hub's.
  std::vector<Overdue> overdue_;
  std::set<std::pair<Id, std::string>> unheeded_;  // The answers that have been complained of.
  bool has_told_of_outage_ = false;
  Worker worker_;  // Last, so that it stops first.
};

Refusal denial_of(const Attempt& attempt, const Ledger::Answer& denial);

}  // namespace postern::gateway
