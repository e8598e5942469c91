#include "gateway/hub/client/approval_desk.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/record/moment.h"
#include "gateway/hub/client/errand.h"

namespace postern::gateway::hub {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds poll_interval{400};
constexpr std::chrono::hours until_woken{1};
constexpr std::chrono::seconds call_patience{8};
constexpr std::chrono::seconds outage_after{3};
constexpr std::chrono::seconds last_news_patience{2};
constexpr std::size_t max_batch = 256;

std::string written(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::int64_t seconds_until(audit::Moment moment) {
  const auto now = audit::moment_now();
  return std::chrono::ceil<std::chrono::seconds>(std::max(moment, now) - now).count();
}

}  // namespace

ApprovalDesk::ApprovalDesk(Enrolment enrolment, const std::string& run, const Requester& starter,
                           std::function<void(Round)> on_round)
    : enrolment_(std::move(enrolment)),
      heading_{.run = run, .confirmation = starter.hub.value().confirmation, .started_by = starter.name},
      on_round_(std::move(on_round)) {}

ApprovalDesk::~ApprovalDesk() = default;

std::string ApprovalDesk::link_to(const std::string& id) const {
  return fmt::format("{}/#/inbox/{}", enrolment_.url, id);
}

void ApprovalDesk::start() {
  const std::scoped_lock lock(mutex_);
  if (!errand_) errand_ = std::make_unique<Errand>(enrolment_, [this](Client& client) { return do_round(client); });
}

void ApprovalDesk::stop() {
  std::unique_lock lock(mutex_);
  round_ended_.wait_for(lock, last_news_patience,
                        [&] { return !errand_ || failing_since_ || (outbox_.empty() && begun_ == ended_); });
  const std::unique_ptr<Errand> ending = std::move(errand_);
  round_ended_.notify_all();
  lock.unlock();
}

bool ApprovalDesk::open(const RequestView& view) {
  const std::size_t bytes = written(view).size();
  if (bytes > max_view_bytes) return false;
  const std::scoped_lock lock(mutex_);
  open_.insert(view.decision);
  outbox_[view.decision] = {.view = view, .view_bytes = bytes};
  wake();
  return true;
}

void ApprovalDesk::report(std::uint64_t decision, RequestState state, std::vector<std::string> approved_by,
                          audit::Moment expires) {
  const std::scoped_lock lock(mutex_);
  if (!open_.contains(decision)) return;
  Unsent& unsent = outbox_[decision];
  if (approved_by.empty() && unsent.progress) approved_by = unsent.progress->approved_by;
  unsent.progress = {.decision = decision, .state = state, .approved_by = std::move(approved_by)};
  unsent.expires = expires;
  if (is_final(state)) {
    open_.erase(decision);
    // In a long outage, what has ended must not pile up.
    if (failing_since_ && unsent.view) outbox_.erase(decision);
  }
  wake();
}

std::uint64_t ApprovalDesk::call_round() {
  const std::scoped_lock lock(mutex_);
  return wake();
}

bool ApprovalDesk::reaches_hub() {
  std::unique_lock lock(mutex_);
  const std::uint64_t number = wake();
  round_ended_.wait(lock, [&] { return !errand_ || ended_ >= number; });
  return errand_ && !failing_since_;
}

std::uint64_t ApprovalDesk::wake() {
  wanted_ = begun_ + 1;
  if (errand_) errand_->wake();
  return wanted_;
}

ApprovalDesk::Outbox ApprovalDesk::take_batch() {
  Outbox batch;
  for (std::size_t bytes = 0; !outbox_.empty() && batch.size() < max_batch && bytes < max_view_bytes;) {
    bytes += outbox_.begin()->second.view_bytes;
    batch.insert(outbox_.extract(outbox_.begin()));
  }
  return batch;
}

void ApprovalDesk::put_back(Outbox batch) {
  outbox_.merge(batch);
  // What is left has had newer progress meanwhile.
  for (auto& [decision, older] : batch) {
    outbox_.at(decision).view = std::move(older.view);
    outbox_.at(decision).view_bytes = older.view_bytes;
  }
}

std::chrono::milliseconds ApprovalDesk::do_round(Client& client) {
  std::unique_lock lock(mutex_);
  if (open_.empty() && outbox_.empty() && wanted_ <= begun_) return until_woken;
  Round round{.number = ++begun_};
  Outbox batch = take_batch();
  lock.unlock();

  const Clock::time_point began = Clock::now();
  try {
    RunNews news = heading_;
    for (const auto& [decision, unsent] : batch) {
      if (unsent.view) news.opened.push_back(*unsent.view);
      if (unsent.progress) news.progress.emplace_back(*unsent.progress).seconds_left = seconds_until(unsent.expires);
    }
    const Reply reply = client.call("POST", approvals_target, written(encode_news(news)), call_patience);
    round.answers = decode_answers(reply.json());
  } catch (const std::exception& error) {
    round.failure = error.what();
  }

  lock.lock();
  if (round.failure) {
    put_back(std::move(batch));
    if (!failing_since_) failing_since_ = began;
    round.is_outage = Clock::now() - *failing_since_ >= outage_after;
  } else {
    failing_since_.reset();
  }
  ended_ = round.number;
  const bool has_more = !round.failure && !outbox_.empty();
  // First, so that a denial in this round is ahead of whoever waits in `reaches_hub`.
  on_round_(std::move(round));
  round_ended_.notify_all();
  return has_more ? std::chrono::milliseconds(0) : poll_interval;
}

}  // namespace postern::gateway::hub
