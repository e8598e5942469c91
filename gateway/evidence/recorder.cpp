#include "gateway/evidence/recorder.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "audit/record/record.h"
#include "audit/store/log_writer.h"
#include "gateway/evidence/encoder.h"
#include "sandbox/os/thread.h"

namespace postern::gateway {
namespace {

using namespace std::chrono_literals;

// How long a record that nothing waits for waits for company, and how long before a failed one is tried again.
constexpr auto linger = 50ms;
constexpr auto retry_pause = 250ms;
// A run takes to the journal after this many groups that something waited for. The store then lags by at most so long.
constexpr std::uint64_t groups_until_busy = 16;
constexpr auto longest_lag = 100ms;
// Past these, records that nothing waits for are given up and counted, so that a dead disk cannot use up the memory.
constexpr std::size_t max_queued = 8192;
constexpr std::size_t max_backlog_bytes = 2 << 20;

using Clock = std::chrono::steady_clock;
using Done = std::function<void(Recorded)>;

struct Queued {
  Record record;
  Done done;  // Empty if nothing waits.
};

struct Pending {
  Encoded encoded;
  Done done;
  bool is_retried = false;  // Otherwise a failure is final: the action is refused, so its record must not appear.
  std::uint64_t seq = 0;
};

audit::LogFolder existing_log(const std::filesystem::path& state) {
  audit::LogFolder folder(state);
  folder.create_if_missing();
  return folder;
}

void add_policy(audit::LogWriter::Batch& batch, const NamedPolicy& named) {
  batch.add_policy(audit::Hash::from_hex(named.canonical.digest).value(), named.canonical.size, [&](char* room) {
    policy::write_canonical(*named.ir, [&](std::string_view piece) { room += piece.copy(room, piece.size()); });
  });
}

}  // namespace

class Recorder::Writer {
 public:
  explicit Writer(const std::filesystem::path& state)
      : log_(existing_log(state)), thread_(sandbox::start_without_signals([this] { work(); })) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  ~Writer() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

  const std::string& run_id() const { return log_.run_id(); }

  void submit(Record record, Done done) {
    std::unique_lock lock(mutex_);
    if (!done && queue_.size() >= max_queued && !std::holds_alternative<EndRecord>(record)) {
      ++lost_records_;
      return;
    }
    const bool was_urgent = urgent_;
    urgent_ = urgent_ || done || queue_.size() >= max_queued / 8;
    const bool wake = queue_.empty() || urgent_ != was_urgent;
    queue_.push_back({std::move(record), std::move(done)});
    lock.unlock();
    if (wake) changed_.notify_one();
  }

 private:
  // Whatever arrives during one commit makes up the next, so the groups grow with the load.
  void work() {
    std::vector<Queued> taken;
    for (bool last = false; !last;) {
      last = take_queue(taken);
      for (Queued& queued : taken) encode(queued);
      taken.clear();
      if (!pending_.empty() || store_due_) write_pending();
    }
  }

  // Returns whether the recorder is closing and nothing is left. A `done` may have queued more since it began to.
  bool take_queue(std::vector<Queued>& taken) {
    std::unique_lock lock(mutex_);
    if (pending_.empty() && !store_due_) changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    const auto patience = pending_.empty() ? linger : retry_pause;
    changed_.wait_until(lock, store_due_.value_or(Clock::now() + patience), [&] { return stopping_ || urgent_; });
    is_awaited_ = std::exchange(urgent_, false) && !stopping_;
    taken.swap(queue_);
    return stopping_ && taken.empty();
  }

  void encode(Queued& queued) {
    const bool is_retried = !queued.done || std::holds_alternative<OutcomeRecord>(queued.record) ||
                            std::holds_alternative<EndRecord>(queued.record);
    try {
      Encoded encoded = encoder_.encode(queued.record, lost_records_);
      pending_.push_back({std::move(encoded), queued.done, is_retried});
    } catch (const std::exception& error) {
      if (is_retried) ++lost_records_;
      if (queued.done) queued.done(WriteFailure{error.what()});
    }
  }

  void write_pending() {
    const std::optional<WriteFailure> failure = write();
    for (Pending& pending : pending_) {
      if (const Done done = std::exchange(pending.done, {})) done(failure ? Recorded(*failure) : pending.seq);
    }
    failure ? trim_backlog() : pending_.clear();
  }

  std::optional<WriteFailure> write() try {
    const Clock::time_point now = Clock::now();
    const Clock::time_point due = std::exchange(store_due_, std::nullopt).value_or(now + longest_lag);
    audit::LogWriter::Batch batch(log_);
    const NamedPolicy* stored = nullptr;
    for (Pending& pending : pending_) {
      const auto& [type, members, policy] = pending.encoded;
      if (policy && std::exchange(stored, policy.get()) != policy.get()) add_policy(batch, *policy);
      pending.seq = batch.add(type, members);
    }
    const bool is_busy = is_awaited_ && ++awaited_groups_ > groups_until_busy;
    if (is_busy && now < due) {
      batch.commit_to_journal();
    } else {
      batch.commit();
    }
    if (log_.is_store_behind()) store_due_ = due;
    return std::nullopt;
  } catch (const std::exception& error) {
    awaited_groups_ = 0;  // The journal is not to hide a store that fails.
    return WriteFailure{error.what()};
  }

  void trim_backlog() {
    std::vector<Pending> backlog;
    std::size_t bytes = 0;
    for (Pending& pending : pending_) {
      if (!pending.is_retried) continue;
      bytes += sizeof pending + pending.encoded.members.capacity();
      if (bytes <= max_backlog_bytes || pending.encoded.type == audit::end_type) {
        backlog.push_back(std::move(pending));
      } else {
        ++lost_records_;
      }
    }
    pending_ = std::move(backlog);
  }

  // The writer's thread alone uses these.
  audit::LogWriter log_;
  std::optional<Clock::time_point> store_due_;  // For what is only in the journal.
  std::uint64_t awaited_groups_ = 0;
  bool is_awaited_ = false;
  Encoder encoder_;
  std::vector<Pending> pending_;

  std::atomic<std::uint64_t> lost_records_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Queued> queue_;
  bool urgent_ = false;
  bool stopping_ = false;

  std::thread thread_;
};

Recorder::Recorder(const std::filesystem::path& state) : writer_(std::make_unique<Writer>(state)) {}

Recorder::~Recorder() = default;

const std::string& Recorder::run_id() const { return writer_->run_id(); }

void Recorder::append(Record record, std::function<void(Recorded)> done) {
  writer_->submit(std::move(record), std::move(done));
}

Recorded Recorder::append_and_wait(Record record) {
  // Shared, since the writer may still be inside set_value when this function returns.
  const auto promise = std::make_shared<std::promise<Recorded>>();
  std::future<Recorded> recorded = promise->get_future();
  append(std::move(record), [promise](Recorded result) { promise->set_value(std::move(result)); });
  return recorded.get();
}

void Recorder::append_later(Record record) { writer_->submit(std::move(record), {}); }

}  // namespace postern::gateway
