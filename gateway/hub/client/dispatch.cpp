#include "gateway/hub/client/dispatch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <optional>
#include <thread>
#include <utility>

#include "audit/os/file.h"
#include "gateway/hub/client/errand.h"
#include "gateway/hub/client/uploader.h"
#include "gateway/os/detached.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::chrono::milliseconds first_pause = 1s;
constexpr std::chrono::milliseconds later_pause = 5s;
constexpr std::chrono::milliseconds pause_after_refusal = 1min;
constexpr auto patience_at_the_end = 2s;
constexpr auto patience_at_logout = 30s;
// A burst of hook calls shares one upload.
constexpr auto time_to_gather = 500ms;
constexpr auto retry_pause = 3s;
constexpr int max_tries = 20;

// Whoever holds this is uploading. The hub needs no such lock; it only spares it the same batch from many processes.
audit::File turn_file(const fs::path& state) { return {hub_folder(state) / "uploading.lock", O_WRONLY | O_CREAT}; }

// Whoever holds this will read the log later, and so will send whatever is written until then.
audit::File queue_file(const fs::path& state) { return {hub_folder(state) / "upload-queued.lock", O_RDONLY | O_CREAT}; }

void upload_if_behind(Client& client, UploadDeadline deadline = std::nullopt) {
  if (!is_uploaded(client.enrolment())) upload_log(client, deadline);
}

// Returns false if the hub is away. `place` is the lock of `queue_file`.
bool try_from_queue(const fs::path& state, int place) try {
  const std::optional<Enrolment> enrolment = read_enrolment(state);
  if (!enrolment) return true;
  const audit::File turn = turn_file(state);
  turn.lock(LOCK_EX);
  ::flock(place, LOCK_UN);
  Client client(*enrolment);
  upload_if_behind(client);
  return true;
} catch (const Unreachable&) {
  return false;
}

}  // namespace

struct Dispatch::Work {
  Work(Enrolment given, std::function<void(const std::string&)> say_given)
      : enrolment(std::move(given)), say(std::move(say_given)) {
    errand.emplace(enrolment, [this](Client& client) { return round(client); });
  }

  // The first does nothing, so a short run uploads just once.
  std::chrono::milliseconds round(Client& client) try {
    if (!std::exchange(has_begun, true)) return first_pause;
    if (const audit::File turn = turn_file(enrolment.state); turn.lock(LOCK_EX | LOCK_NB)) upload_if_behind(client);
    return later_pause;
  } catch (const Unreachable&) {
    return later_pause;
  } catch (const std::exception& error) {
    warn(error);
    return pause_after_refusal;
  }

  // After a logout there is nowhere to send the log, and the run says so itself.
  void warn(const std::exception& error) {
    if (std::error_code unseen; !fs::exists(enrolment.folder(), unseen) || std::exchange(has_warned, true)) return;
    say("warning: the log is not uploaded: " + grammar::printable(error.what()));
  }

  const Enrolment enrolment;
  const std::function<void(const std::string&)> say;
  bool has_begun = false;
  bool has_warned = false;
  std::optional<Errand> errand;
};

Dispatch::Dispatch(const fs::path& state, std::function<void(const std::string&)> say) {
  if (std::optional<Enrolment> enrolment = read_enrolment(state)) {
    work_ = std::make_unique<Work>(std::move(*enrolment), std::move(say));
  }
}

Dispatch::~Dispatch() {
  if (!work_) return;
  work_->errand.reset();
  try {
    Client client(work_->enrolment);
    upload_if_behind(client, std::chrono::steady_clock::now() + patience_at_the_end);
  } catch (const Unreachable&) {
    upload_soon(work_->enrolment.state);
  } catch (const std::exception& error) {
    work_->warn(error);
  }
}

void upload_soon(const fs::path& state) noexcept try {
  const audit::File place = queue_file(state);
  if (place.lock(LOCK_EX | LOCK_NB)) start_detached({"postern", "audit", "upload", "--background"}, state, place.fd());
} catch (const std::exception&) {
  return;
}

void upload_in_background(const fs::path& state) {
  const int place = STDIN_FILENO;
  std::this_thread::sleep_for(time_to_gather);
  for (int tries = 1; !try_from_queue(state, place) && tries < max_tries; ++tries) {
    if (::flock(place, LOCK_EX | LOCK_NB) != 0) return;  // Another is waiting already.
    std::this_thread::sleep_for(retry_pause);
  }
}

std::optional<std::string> upload_before_leaving(const fs::path& state) try {
  if (std::optional<Enrolment> enrolment = read_enrolment(state)) {
    Client client(std::move(*enrolment));
    upload_if_behind(client, std::chrono::steady_clock::now() + patience_at_logout);
  }
  return std::nullopt;
} catch (const std::exception& error) {
  const std::string_view cause = error.what();
  return grammar::printable(cause.substr(0, cause.find('\n')));
}

}  // namespace postern::gateway::hub
