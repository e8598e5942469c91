#include "gateway/witness/courier.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <fmt/core.h>

#include "audit/os/file.h"
#include "audit/store/log_reader.h"
#include "gateway/os/detached.h"
#include "gateway/witness/client.h"
#include "grammar/text/text.h"
#include "policy/ir/setting.h"
#include "sandbox/os/thread.h"

namespace postern::gateway {
namespace {

using namespace std::chrono_literals;

constexpr auto first_pause = 1s;
constexpr auto later_pause = 10s;
constexpr auto patience_with_senders = 2s;

// The sender's input is a shared lock on the folder of cosignatures, which shows that it is at work.
pid_t start_sender(const audit::LogFolder& log, const std::string& witness) {
  std::filesystem::create_directory(log.witnessed_folder());
  const audit::File at_work(log.witnessed_folder(), O_RDONLY | O_DIRECTORY);
  at_work.lock(LOCK_SH | LOCK_NB);
  return start_detached({"postern", "audit", "checkpoint", "--to", witness}, log.path().parent_path(), at_work.fd());
}

}  // namespace

Courier::Courier(const std::filesystem::path& state, const policy::Policy& policy,
                 std::function<void(const std::string&)> say)
    : log_(state), witnesses_(policy.settings().list(policy::Setting::evidence_witness)), say_(std::move(say)) {
  if (!witnesses_.empty()) thread_ = sandbox::start_without_signals([this] { work(); });
}

Courier::~Courier() {
  if (witnesses_.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
  for (const std::string& witness : witnesses_) send_last(witness);
}

void Courier::work() {
  std::unique_lock lock(mutex_);
  for (auto pause = first_pause; !changed_.wait_for(lock, pause, [&] { return stopping_; }); pause = later_pause) {
    for (const std::string& witness : witnesses_) send_if_behind(witness);
  }
}

void Courier::send_if_behind(const std::string& witness) try {
  pid_t& sender = senders_[witness];
  if (sender != 0 && ::waitpid(sender, nullptr, WNOHANG) == 0) return;
  sender = 0;
  if (cosigned_size(log_, witness) != audit::LogReader(log_).size()) sender = start_sender(log_, witness);
} catch (const std::runtime_error&) {
  return;  // It is tried again, and the last try says what is wrong.
}

void Courier::send_last(const std::string& witness) try {
  if (const std::optional<std::string> problem = last_problem(log_, witness)) {
    say_(grammar::printable(
        fmt::format("warning: the witness {} did not cosign when last asked: {}", witness, *problem)));
  }
  start_sender(log_, witness);
} catch (const std::runtime_error& error) {
  say_(grammar::printable(fmt::format("warning: nothing was sent to the witness {}: {}", witness, error.what())));
}

void await_couriers(const audit::LogFolder& log) {
  if (!audit::is_there(log.witnessed_folder())) return;
  const audit::File folder(log.witnessed_folder(), O_RDONLY | O_DIRECTORY);
  const auto deadline = std::chrono::steady_clock::now() + patience_with_senders;
  while (!folder.lock(LOCK_EX | LOCK_NB) && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(10ms);
}

}  // namespace postern::gateway
