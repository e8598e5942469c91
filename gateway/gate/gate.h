// What every enforcement point shares: decide with the current policy, record, and only then let the action go on.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gateway/approvals/particulars.h"
#include "gateway/approvals/signing/requester.h"
#include "gateway/evidence/recorder.h"
#include "gateway/gate/refusal.h"
#include "gateway/gate/rulebook.h"
#include "policy/load/load.h"

namespace postern::gateway {

struct Grant;
class Holding;
class RefusalTally;
class Reloader;
namespace hub {
class Link;
}

// Prints "postern: MESSAGE" and a newline on stderr.
void say_on_stderr(const std::string& message);

// The callbacks may be called on any thread.
struct GateOptions {
  std::string agent;
  bool announces_refusals = false;  // As they happen. Otherwise they only go into the summary.
  bool quiet = false;               // Only refusals and errors are said.
  bool has_mounts = false;          // File rules were fixed when the run began.
  // Takes text that is safe to print, with no last newline.
  std::function<void(const std::string&)> say = say_on_stderr;
  // Throws if a policy cannot be used here. It is asked about the first policy and about each changed one.
  std::function<void(const policy::Policy&)> require_usable = [](const policy::Policy&) {};
  // Could the command have written this policy file since the run began? If so, a change may only tighten.
  std::function<bool(const std::filesystem::path&)> command_could_write = [](const std::filesystem::path&) {
    return false;
  };
  // Hears of each refused network request, before its sender does. Both texts are safe to print.
  std::function<void(const std::string& endpoint, const std::string& cause)> on_refused_host;

  // For approvals.
  RequesterClaim requester;
  std::optional<std::chrono::seconds> hold;  // From --hold.
  std::size_t max_requests = 1024;
  std::function<void(const std::string&)> announce;  // If it is set, it stands in for `say` when an action is held.
  // Could the repository or the command have put this absolute path there? If so, `notify` does not run it.
  std::function<bool(const std::string&)> could_be_planted = [](const std::string&) { return false; };
};

struct Admitted {
  std::uint64_t decision = 0;          // The seq of its record, which is on disk.
  std::shared_ptr<const Grant> grant;  // Set if it was approved.
  std::vector<std::uint64_t> others;   // The seqs of its other records, if it had several rulings.
};

using Admission = std::variant<Admitted, Refusal>;

Refusal not_recorded(const WriteFailure& failure);

// Every method may be called from any thread. A gate has no thread and no descriptor until it holds an action,
// unless it is logged in to a hub.
class Gate {
 public:
  // `loaded` is what `places` gave in this process, and has a policy. The recorder must outlive the gate. It throws
  // if the policy needs a requester and none can be named.
  Gate(Recorder& recorder, policy::Places places, const policy::Loaded& loaded, GateOptions options);
  ~Gate();
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  const std::string& agent() const { return options_.agent; }
  // The policy that the gate began with, for the start record.
  const std::shared_ptr<const NamedPolicy>& first_policy() const { return first_policy_; }
  const std::filesystem::path& state_folder() const { return state_folder_; }
  const Requester& requester() const { return requester_; }
  // Null unless the gate is logged in to a hub.
  const hub::Link* hub_link() const { return hub_link_.get(); }

  // Looks at the policy's files, and loads them again if they changed. The pointer changes only with the policy.
  std::shared_ptr<const Rulebook> rulebook();

  // Sets the action's time and agent, and decides. Nothing is recorded, so nothing may be done on this alone.
  Ruling judge(const Rulebook& rulebook, policy::Action action) const;
  // Records the rulings of one action, and holds it if any of them asks. If one refuses it, only that is recorded. The
  // admission names the first ask, or else the first ruling. `done` runs on another thread and must not block; the gate
  // must live until then.
  void admit(std::vector<Ruling> rulings, Particulars particulars, std::function<void(Admission)> done);
  // The same, for an action that its enforcement point refuses whatever the ruling says. The outcome gives the cause.
  void refuse(Ruling ruling, Refusal refusal, std::function<void(Admission)> done);

  // For an approved action that is judged again, as with its address. Lets an ask through if the same people decide it.
  void apply(const Grant& grant, const Rulebook& rulebook, Ruling& ruling) const;
  // Ends the open requests for approval, on record. It comes before the run's last record.
  void end_approvals();

  void record_outcome(OutcomeRecord outcome);
  // For an admitted action that its enforcement point then had to stop.
  void note_refusal(const policy::Action& action, const Refusal& refusal);

  // The refused hosts so far, in a bounded number of lines that are safe to print. Empty if there were none.
  std::string summary() const;

 private:
  friend class Holding;
  using Decisions = std::variant<std::vector<std::uint64_t>, Refusal>;

  void record(std::vector<Ruling> rulings, std::function<void(Decisions)> done);
  void settle(Ruling ruling, Refusal refusal, bool needs_outcome, std::function<void(Admission)> done);
  // Says when writing begins to fail and when it works again, and not for each record.
  void note_log_state(const WriteFailure* failure);

  Recorder& recorder_;
  GateOptions options_;
  std::shared_ptr<const NamedPolicy> first_policy_;
  std::filesystem::path state_folder_;
  Requester requester_;
  std::unique_ptr<Reloader> reloader_;
  std::shared_ptr<hub::Link> hub_link_;
  std::unique_ptr<RefusalTally> tally_;
  std::atomic<bool> log_is_failing_ = false;
  std::unique_ptr<Holding> holding_;
};

}  // namespace postern::gateway
