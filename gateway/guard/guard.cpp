#include "gateway/guard/guard.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <future>
#include <stop_token>

#include <fmt/core.h>

#include "gateway/guard/crew.h"
#include "gateway/guard/launch.h"
#include "grammar/text/text.h"
#include "sandbox/os/io.h"

namespace postern::gateway {
namespace {

using sandbox::ExecCall;
using sandbox::Fd;

// Every program's ruling if the launch may go on, at once or when approved. Otherwise only the one that stops it, since
// nothing starts.
std::vector<Ruling> judge(const Gate& gate, const Rulebook& rulebook, const Launch& launch) {
  std::vector<Ruling> rulings;
  for (const policy::ExecAction& program : launch.programs) {
    rulings.push_back(gate.judge(rulebook, {.subject = program}));
    if (is_refused(rulings.back())) return {rulings.back()};
  }
  for (const policy::ExecAction& guise : launch.guises) {
    const Ruling ruling = gate.judge(rulebook, {.subject = guise});
    if (lets_through(ruling) || ruling.decision.basis == policy::Basis::by_default) continue;
    if (is_refused(ruling)) return {ruling};
    rulings.push_back(ruling);
  }
  return rulings;
}

// A search of PATH goes on after EACCES, and may find the program again. That is still one refusal.
class RecentRefusals {
 public:
  // A thread, and a hash of the words that it was refused.
  using Entry = std::pair<std::uint64_t, std::size_t>;

  static Entry entry(std::uint64_t caller, const std::vector<std::string>& words) {
    return {caller, std::hash<std::string>()(sandbox::nul_terminated(words))};
  }

  bool has(const Entry& entry) {
    const std::lock_guard lock(mutex_);
    return std::ranges::find(entries_, entry) != entries_.end();
  }

  void add(const Entry& entry) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() == capacity) entries_.pop_front();
    entries_.push_back(entry);
  }

  void forget(std::uint64_t caller) {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [&](const Entry& entry) { return entry.first == caller; });
  }

 private:
  static constexpr std::size_t capacity = 256;

  std::mutex mutex_;
  std::deque<Entry> entries_;
};

std::string cause_and_next_step(const Refusal& refusal, std::string_view indent) {
  return refusal.next_step.empty() ? refusal.cause : fmt::format("{}\n{}{}", refusal.cause, indent, refusal.next_step);
}

}  // namespace

// One thread does nothing but take calls, since until then a signal can make one fail. The crew judges them, and no
// thread waits for the disk: the answer is given when the commit is done.
class ExecGuard::Service {
 public:
  Service(Gate& gate, std::shared_ptr<sandbox::ExecSource> source, policy::Roots roots, RefusalTally& unseen,
          GuardOptions options)
      : gate_(gate),
        options_(std::move(options)),
        source_(std::move(source)),
        roots_(std::move(roots)),
        unseen_(unseen),
        stop_(sandbox::checked(::eventfd(0, EFD_CLOEXEC), "cannot start the exec guard")),
        receiver_(sandbox::start_without_signals([this] { receive(); })) {}
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  ~Service() {
    ::eventfd_write(stop_.get(), 1);
    receiver_.join();
    closing_.request_stop();
    all_answered_.wait();
  }

 private:
  // A call that has no answer yet. When the last of these and the receiver are gone, the promise is given up.
  struct Waiting {
    ExecCall call;
    std::shared_ptr<std::promise<void>> unfinished;
  };

  void receive() {
    const auto unfinished = std::move(unfinished_);
    while (const std::optional<ExecCall> call = source_->next(stop_.get())) {
      if (std::exchange(options_.first_is_admitted, false)) {
        source_->proceed(*call);
        continue;
      }
      crew_.post([this, waiting = Waiting{*call, unfinished}] { serve(waiting); });
    }
  }

  void serve(const Waiting& waiting) try {
    const std::shared_ptr<const Rulebook> rulebook = gate_.rulebook();
    const sandbox::ExecAttempt attempt = source_->inspect(waiting.call);
    const Launch launch = examine(attempt, {*rulebook->policies().back()->ir, roots_, gate_.agent()});
    if (options_.approved_text != nullptr && options_.approved_text->take_shell(launch.programs)) {
      return source_->proceed(waiting.call);
    }
    std::vector<Ruling> rulings = judge(gate_, *rulebook, launch);
    if (!source_->is_waiting(waiting.call)) return;

    if (options_.approved_text != nullptr && std::ranges::count_if(rulings, needs_approval) == 1) {
      options_.approved_text->apply(gate_, *rulebook, *std::ranges::find_if(rulings, needs_approval));
    }
    const RecentRefusals::Entry entry = RecentRefusals::entry(attempt.caller, attempt.arguments);
    if (std::ranges::all_of(rulings, lets_through)) {
      recent_.forget(entry.first);
      if (const auto note = git_note(attempt.arguments, attempt.directory, options_.locked_git_config)) {
        source_->tell(waiting.call, *note);
      }
    } else if (recent_.has(entry)) {
      return source_->fail(waiting.call, EACCES);
    }
    Particulars particulars;
    if (std::ranges::any_of(rulings, needs_approval)) particulars = particulars_of(waiting.call, attempt);
    particulars.rulebook = rulebook;
    admit(waiting, std::move(rulings), std::move(particulars), [this, entry] { recent_.add(entry); });
  } catch (const sandbox::ExecFails& failure) {
    // Left to the kernel, the call could meet a file that was put there after we looked.
    source_->fail(waiting.call, failure.code().value());
  } catch (const std::exception& error) {
    refuse(waiting.call, {.action = "a program",
                          .cause = grammar::printable(error.what()),
                          .next_step = "A program starts only if Postern can tell what it is."});
  }

  // The same words mean something else in another folder.
  Particulars particulars_of(const ExecCall& call, const sandbox::ExecAttempt& attempt) const {
    return {.identity = attempt.directory + '\0' + sandbox::nul_terminated(attempt.arguments),
            .showing = {.details = {{"folder", attempt.directory}}},
            .is_wanted = [this, call] { return source_->is_waiting(call); },
            .withdrawn = closing_.get_token()};
  }

  void admit(const Waiting& waiting, std::vector<Ruling> rulings, Particulars particulars,
             std::function<void()> on_refusal) {
    const std::string action = short_description(rulings.front().action);
    gate_.admit(std::move(rulings), std::move(particulars),
                [this, waiting, action, on_refusal = std::move(on_refusal)](Admission admission) {
                  auto* refusal = std::get_if<Refusal>(&admission);
                  if (refusal == nullptr) return source_->proceed(waiting.call);
                  refusal->action = action;
                  if (source_->is_waiting(waiting.call)) on_refusal();
                  crew_.post([this, waiting, refusal = *refusal] { refuse(waiting.call, refusal); });
                });
  }

  // The reason goes first, so that it stands above whatever the caller says about the error.
  void refuse(const ExecCall& call, const Refusal& refusal) {
    if (!source_->is_waiting(call)) return;
    const std::string text =
        fmt::format("postern: refused {}: {}\n", refusal.action, cause_and_next_step(refusal, "  "));
    if (!source_->tell(call, text)) {
      unseen_.add(refusal.action, cause_and_next_step(refusal, "    "));
    }
    source_->fail(call, EACCES);
  }

  Gate& gate_;
  GuardOptions options_;
  std::shared_ptr<sandbox::ExecSource> source_;
  policy::Roots roots_;
  RefusalTally& unseen_;
  RecentRefusals recent_;
  std::stop_source closing_;
  std::shared_ptr<std::promise<void>> unfinished_ = std::make_shared<std::promise<void>>();
  std::future<void> all_answered_ = unfinished_->get_future();
  Fd stop_;
  Crew crew_;
  std::thread receiver_;
};

ExecGuard::ExecGuard(Gate& gate, sandbox::ExecListener listener, policy::Roots roots, RefusalTally& unseen,
                     GuardOptions options) {
  auto source = std::make_shared<sandbox::LocalExecs>(std::move(listener), options.pipe_to_user);
  service_ = std::make_unique<Service>(gate, std::move(source), std::move(roots), unseen, std::move(options));
}

ExecGuard::ExecGuard(Gate& gate, std::shared_ptr<sandbox::ExecSource> source, policy::Roots roots, RefusalTally& unseen,
                     GuardOptions options)
    : service_(std::make_unique<Service>(gate, std::move(source), std::move(roots), unseen, std::move(options))) {}

ExecGuard::~ExecGuard() = default;

}  // namespace postern::gateway
