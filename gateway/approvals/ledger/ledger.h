// The state of one run's approvals. It does no I/O, checks no signature and has no clock but the one that it is given.
//
// An attempt goes on only if `use` returns its request, and that happens at most once for each request. Nothing here
// outlives the run, so a crash can lose an approval and never repeat one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/record/moment.h"
#include "gateway/approvals/ledger/terms.h"

namespace postern::gateway {

class Ledger {
 public:
  // Never used again, and higher for a later attempt. A request has the id of the attempt that opened it.
  using Id = std::uint64_t;

  struct Attempt {
    Id id = 0;
    std::string content;  // The same for an action and its retries.
    Terms terms;
    audit::Moment deadline;  // When it stops waiting.
  };

  struct Answer {
    bool approves = false;
    bool from_owner = false;
    std::string key;  // Whose signature on it was found valid, as `identity_of` gives it. Empty if it has none.
    std::string name;
    std::string reason;
    audit::Moment at;
    std::string hub_key;  // Which of their keys a hub's person signed with.
  };

  struct Request {
    Id id = 0;
    std::string content;
    Terms terms;
    audit::Moment expires;
    std::vector<Answer> approvals;
    std::optional<Answer> denial;         // It is kept until an attempt has been told.
    std::map<Id, audit::Moment> waiting;  // Attempts, with their deadlines.

    bool is_approved() const;
  };

  struct Arrival {
    enum class Kind { opened, joined, denied, too_many };
    Kind kind = Kind::too_many;
    Id request = 0;
    std::optional<Answer> denial;
  };

  struct Waiter {
    Id request = 0;
    Id attempt = 0;
  };

  struct Use {
    Request request;  // Its `waiting` are those that came too late.
    audit::Moment at;
  };

  struct Lapsed {
    std::vector<Waiter> attempts;  // Their requests are still open.
    std::vector<Request> requests;
  };

  // `limit` caps the requests, and also the attempts that wait. Past the second cap, a retry gives up at once.
  Ledger(std::function<audit::Moment()> clock, std::size_t limit) : clock_(std::move(clock)), limit_(limit) {}

  Arrival arrive(Attempt attempt);
  // The attempt no longer waits. Its request stays.
  void leave(Id attempt);

  // Why the answer would not count.
  std::optional<std::string> objection(Id id, const Answer& answer) const;
  // Does nothing if there is an objection. For a denial, returns the attempts that were waiting.
  std::vector<Id> answer(Id id, const Answer& answer);

  // An attempt whose request is approved. It is the newest, whose client is the likeliest to be there still.
  std::optional<Waiter> next_turn() const;
  // `terms` are those of the policy as it is now. Nothing, unless the request is approved under just these.
  std::optional<Use> use(Waiter waiter, const Terms& terms);

  // Takes out what has run out of time.
  Lapsed lapse();
  std::optional<audit::Moment> next_lapse() const;
  // Takes a request out, whatever its state.
  std::optional<Request> remove(Id request);

  // Null if it has ended.
  const Request* find(Id request) const;
  const std::map<Id, Request>& requests() const { return requests_; }

 private:
  std::function<audit::Moment()> clock_;
  std::size_t limit_;
  std::map<Id, Request> requests_;  // Few enough to search one by one.
};

}  // namespace postern::gateway
