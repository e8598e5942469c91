#include "gateway/hub/client/link.h"

#include <atomic>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "gateway/gate/file_watch.h"
#include "gateway/hub/client/errand.h"
#include "gateway/hub/client/sync.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

// Another process of the gate may be the one that syncs, and this one must still notice new rules soon.
constexpr std::chrono::milliseconds max_pause{1000};

}  // namespace

struct Link::Watch {
  Watch(const Enrolment& given, Say say_given) : enrolment(given), say(std::move(say_given)) {}

  // It costs one stat, unless the file has changed.
  std::optional<Contact> contact() {
    const std::lock_guard lock(mutex);
    if (!file || file->has_changed()) {
      file.emplace(std::vector{contact_file(enrolment.folder())});
      last = read_contact(enrolment);
    }
    return last;
  }

  std::chrono::milliseconds round(Client& client) {
    try {
      if (until_next_sync(contact()).count() == 0) sync(client, Client::usual_patience, [this] { return !is_ending; });
    } catch (const std::exception& error) {
      report(grammar::printable(fmt::format("cannot sync with the hub: {}", error.what())));
      return Errand::pause_after_failure;
    }
    const std::optional<Contact> now = contact();
    if (const std::optional<Refusal> refusal = lockout_of(now, policy::now())) {
      report("everything is refused, because " + refusal->cause);
    } else if (!now->problem.empty()) {
      report(fmt::format("{}; the last rules hold until {}", now->problem,
                         policy::time_text(now->answered + max_silence)));
    } else {
      report("");
    }
    return std::min(until_next_sync(now), max_pause);
  }

  // Says when trouble begins, changes and ends, and not for each try.
  void report(const std::string& trouble) {
    if (is_ending || std::exchange(reported, trouble) == trouble) return;
    say(trouble.empty() ? "this gate has synced with its hub again" : trouble);
  }

  const Enrolment& enrolment;
  Say say;
  std::atomic<bool> is_ending = false;
  std::string reported;

  std::mutex mutex;
  std::optional<FileWatch> file;
  std::optional<Contact> last;
};

std::unique_ptr<Link> Link::open(const std::filesystem::path& state, Say say, std::function<void()> look_at_rules) {
  std::optional<Enrolment> enrolment = read_enrolment(state);
  return enrolment ? std::make_unique<Link>(std::move(*enrolment), std::move(say), std::move(look_at_rules)) : nullptr;
}

Link::Link(Enrolment enrolment, Say say, std::function<void()> look_at_rules)
    : enrolment_(std::move(enrolment)),
      watch_(std::make_unique<Watch>(enrolment_, std::move(say))),
      syncing_(std::make_unique<Errand>(enrolment_, [this, look_at_rules = std::move(look_at_rules)](Client& client) {
        const std::chrono::milliseconds pause = watch_->round(client);
        if (!watch_->is_ending) look_at_rules();
        return pause;
      })) {}

Link::~Link() { watch_->is_ending = true; }

std::optional<Refusal> Link::lockout() const { return lockout_of(watch_->contact(), policy::now()); }

}  // namespace postern::gateway::hub
