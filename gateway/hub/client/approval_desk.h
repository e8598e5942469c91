// A run's line to the hub's inbox. It works in rounds, and calls the hub only while a request is open.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audit/record/moment.h"
#include "gateway/evidence/approval_records.h"
#include "gateway/hub/client/enrolment.h"
#include "gateway/hub/protocol/approvals.h"

namespace postern::gateway::hub {

class Client;
class Errand;

struct Round {
  std::uint64_t number = 0;
  std::vector<HubAnswer> answers;  // All that the open requests have, also those of earlier rounds.
  std::optional<std::string> failure;
  bool is_outage = false;  // Rounds have failed for longer than it takes to turn to another replica.
};

// Every method may be called from any thread. It has no thread of its own before `start`.
class ApprovalDesk {
 public:
  // `on_round` is called on the desk's thread, and must not call the desk.
  ApprovalDesk(Enrolment enrolment, const std::string& run, const Requester& starter,
               std::function<void(Round)> on_round);
  ~ApprovalDesk();
  ApprovalDesk(const ApprovalDesk&) = delete;
  ApprovalDesk& operator=(const ApprovalDesk&) = delete;

  std::string link_to(const std::string& id) const;

  // Throws if there can be no thread.
  void start();
  // Gives the hub a moment to hear the last news. No round follows.
  void stop();

  // False if the request is too large for the hub.
  bool open(const RequestView& view);
  void report(std::uint64_t decision, RequestState state, std::vector<std::string> approved_by = {},
              audit::Moment expires = {});

  // Has a round begin soon, and returns its number.
  std::uint64_t call_round();
  // Waits for such a round.
  bool reaches_hub();

 private:
  struct Unsent {
    std::optional<RequestView> view;
    std::size_t view_bytes = 0;
    std::optional<Progress> progress;
    audit::Moment expires;
  };
  using Outbox = std::map<std::uint64_t, Unsent>;

  std::chrono::milliseconds do_round(Client& client);
  // These three need the lock.
  Outbox take_batch();
  void put_back(Outbox batch);
  std::uint64_t wake();

  const Enrolment enrolment_;
  const RunNews heading_;
  const std::function<void(Round)> on_round_;

  std::mutex mutex_;
  std::condition_variable round_ended_;
  std::set<std::uint64_t> open_;
  Outbox outbox_;
  std::uint64_t wanted_ = 0;  // These three are rounds' numbers.
  std::uint64_t begun_ = 0;
  std::uint64_t ended_ = 0;
  std::optional<std::chrono::steady_clock::time_point> failing_since_;
  std::unique_ptr<Errand> errand_;
};

}  // namespace postern::gateway::hub
