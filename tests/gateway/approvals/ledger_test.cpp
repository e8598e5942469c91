#include "gateway/approvals/ledger/ledger.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "audit/record/moment.h"

namespace postern::gateway {
namespace {

using namespace std::chrono_literals;
using Id = Ledger::Id;
using audit::Moment;

constexpr std::size_t limit = 4;

Person person(const std::string& name) { return {name, name + "'s key"}; }

// What reloads switch between. Ann has started the run.
std::vector<Terms> all_terms() {
  const std::vector ann{person("ann")};
  const Need two{2, {person("ann"), person("bob"), person("cy"), {"keyless", ""}}};
  return {{.expiry = 20s},
          {.needs = {two}, .requesters = ann, .expiry = 40s},
          {.needs = {{1, {person("di")}}, two}, .requesters = ann, .expiry = 40s},
          {.needs = {{1, {person("ann"), person("bob")}}}, .requesters = ann, .expiry = 10s},
          {.needs = {{1, {person("ann"), person("bob")}}}, .expiry = 10s}};
}

// Drives a ledger at random, and judges each use from a plain history of everything that was said, refused or not.
class Simulation {
 public:
  explicit Simulation(unsigned seed) : random_(seed) { reload(); }

  void step() {
    const std::size_t choice = pick(100);
    if (choice < 25) return arrive();
    if (choice < 70) return answer();
    if (choice < 84) return take_turn();
    if (choice < 89) return barge_in();
    if (choice < 95) return pass_time();
    if (choice < 97) return ledger_.leave(pick(next_id_ + 1));
    if (choice < 99) return reload();
    ledger_ = fresh_ledger();  // A crash. Answers to the old requests still come.
    first_live_id_ = next_id_;
  }

  std::size_t uses() const { return used_.size(); }

 private:
  struct History {
    Ledger::Attempt opening;
    std::vector<Ledger::Answer> answers;
    bool is_denied = false;
  };

  std::size_t pick(std::size_t count) { return random_() % count; }
  Ledger fresh_ledger() {
    return {[this] { return now_; }, limit};
  }
  void reload() { terms_ = all_terms().at(pick(all_terms().size())); }
  Id recent_request() {
    return opened_.empty() ? 0 : opened_[opened_.size() - 1 - pick(std::min(opened_.size(), limit))];
  }

  void arrive() {
    const Ledger::Attempt attempt{next_id_++, std::to_string(pick(2)), terms_, now_ + pick(3) * 5s};
    attempts_[attempt.id] = attempt;
    const Ledger::Arrival arrival = ledger_.arrive(attempt);
    ASSERT_LE(ledger_.requests().size(), limit);
    if (arrival.kind == Ledger::Arrival::Kind::opened) {
      history_[arrival.request].opening = attempt;
      opened_.push_back(arrival.request);
    }
    if (arrival.kind == Ledger::Arrival::Kind::too_many) return;
    EXPECT_EQ(arrival.denial.has_value(), history_.at(arrival.request).is_denied);
    EXPECT_EQ(history_.at(arrival.request).opening.content, attempt.content);
  }

  void answer() {
    const std::array<std::string, 6> keys{
        "", person("ann").key, person("bob").key, person("cy").key, person("di").key, "a stranger's key"};
    const Id id = recent_request();
    const Ledger::Answer answer{.approves = pick(12) > 0, .from_owner = pick(2) == 0, .key = keys[pick(6)], .at = now_};
    History& history = history_[id];
    history.is_denied = history.is_denied || (!answer.approves && !ledger_.objection(id, answer));
    history.answers.push_back(answer);
    for (const Id told : ledger_.answer(id, answer)) EXPECT_TRUE(settled_.insert(told).second);
  }

  void pass_time() {
    now_ += pick(8) * 2500ms;
    if (pick(2) == 0) return;  // The driver may be late.
    for (const Ledger::Waiter& waiter : ledger_.lapse().attempts) EXPECT_TRUE(settled_.insert(waiter.attempt).second);
    EXPECT_GT(ledger_.next_lapse().value_or(Moment::max()), now_);
  }

  void take_turn() {
    const std::optional<Ledger::Waiter> turn = ledger_.next_turn();
    if (!turn) return;
    EXPECT_EQ(try_use(*turn), attempts_.at(turn->attempt).terms == terms_);
    ledger_.leave(turn->attempt);
  }

  void barge_in() { try_use({recent_request(), next_id_ - 1 - pick(3)}); }

  bool try_use(Ledger::Waiter waiter) {
    if (!ledger_.use(waiter, terms_)) return false;
    const History& history = history_.at(waiter.request);
    EXPECT_TRUE(used_.insert(waiter.request).second) << "used twice";
    EXPECT_TRUE(settled_.insert(waiter.attempt).second) << "it had been told already";
    EXPECT_GE(waiter.request, first_live_id_) << "of another run";
    EXPECT_EQ(history.opening.content, attempts_.at(waiter.attempt).content);
    EXPECT_FALSE(history.is_denied);
    EXPECT_TRUE(has_quorum(history));
    return true;
  }

  bool has_quorum(const History& history) const {
    std::set<std::string> keys;
    bool by_owner = false;
    for (const Ledger::Answer& answer : history.answers) {
      if (!answer.approves || now_ - answer.at >= terms_.expiry) continue;
      by_owner = by_owner || answer.from_owner;
      if (!answer.key.empty() && answer.key != person("ann").key) keys.insert(answer.key);
    }
    if (terms_.needs.empty()) return by_owner;
    return !terms_.requesters.empty() && std::ranges::all_of(terms_.needs, [&](const Need& need) {
      return std::ranges::count_if(need.people, [&](const Person& p) { return keys.contains(p.key); }) >= need.count;
    });
  }

  std::mt19937 random_;
  Moment now_;
  Ledger ledger_ = fresh_ledger();
  Terms terms_;
  Id next_id_ = 3;
  Id first_live_id_ = 0;
  std::map<Id, Ledger::Attempt> attempts_;
  std::map<Id, History> history_;
  std::vector<Id> opened_;
  std::set<Id> used_;
  std::set<Id> settled_;
};

TEST(Ledger, NothingRunsUnapprovedAndNoApprovalIsUsedTwice) {
  std::size_t uses = 0;
  for (unsigned seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation(seed);
    for (int step = 0; step < 500; ++step) simulation.step();
    uses += simulation.uses();
  }
  EXPECT_GT(uses, 1000);
}

TEST(Ledger, AnApprovalLastsUntilItsExpiryAndNoLonger) {
  Moment now;
  Ledger ledger([&] { return now; }, limit);
  const Terms terms{.expiry = 15min};
  for (const auto& [id, age] : {std::pair<Id, Moment::duration>{10, 15min - 1ms}, {20, 15min}}) {
    ledger.arrive({id, "refund", terms, now + 60s});
    now += 10min;
    EXPECT_EQ(ledger.lapse().attempts.size(), 1);
    ledger.answer(id, {.approves = true, .from_owner = true, .at = now});
    now += age;
    ledger.arrive({id + 1, "refund", terms, now});
    EXPECT_EQ(ledger.use({id, id + 1}, terms).has_value(), age < 15min);
  }
}

TEST(Ledger, PastTheCapARetryDoesNotWaitAndANewRequestIsRefused) {
  Ledger ledger([] { return Moment(); }, limit);
  const auto arrive = [&](Id id, Id content) {
    return ledger.arrive({id, std::to_string(content), {.expiry = 1h}, Moment(1min)}).kind;
  };
  for (Id id = 0; id < limit; ++id) EXPECT_EQ(arrive(id, id), Ledger::Arrival::Kind::opened);
  EXPECT_EQ(arrive(10, 10), Ledger::Arrival::Kind::too_many);
  EXPECT_EQ(arrive(11, 0), Ledger::Arrival::Kind::joined);
  EXPECT_THAT(ledger.lapse().attempts, testing::ElementsAre(testing::Field(&Ledger::Waiter::attempt, 11)));
}

}  // namespace
}  // namespace postern::gateway
