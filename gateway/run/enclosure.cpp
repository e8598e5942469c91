#include "gateway/run/enclosure.h"

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/bubblewrap/backend.h"
#include "sandbox/guest/guest.h"
#include "sandbox/unconfined/unconfined.h"

namespace postern::gateway {

Enclosure::Enclosure(const Preflight& preflight, const BackendChoice& choice, Confine confine)
    : wall_(choice.wall()), name_(choice.name) {
  const sandbox::Site site = preflight.site(choice.options);
  if (confine == Confine::no) {
    go_unconfined(site);
    return;
  }
  try {
    backend_ = choice.make(site);
  } catch (const sandbox::NoSandboxHere& error) {
    no_sandbox_because_ = error.what();
    go_unconfined(site);
  }
}

void Enclosure::go_unconfined(const sandbox::Site& site) {
  backend_ = sandbox::make_unconfined(site);
  ready_ = backend_->await_ready();
  wall_ = ready_->execs ? Wall::unconfined : Wall::unguarded;
  name_ = "unconfined";
}

std::optional<std::string> Enclosure::fallback_notice() const {
  if (!no_sandbox_because_) return std::nullopt;
  return fmt::format(
      "running UNCONFINED, since `sandbox.required` is off and {}\n"
      "  {} advisory: the command can get around them.",
      grammar::printable(*no_sandbox_because_),
      wall_ == Wall::unconfined ? "File rules are not enforced. Network and exec rules are"
                                : "File and exec rules are not enforced. Network rules are");
}

sandbox::Listeners Enclosure::await_ready() { return ready_ ? std::move(*ready_) : backend_->await_ready(); }

std::vector<std::string> Enclosure::warnings() const {
  std::vector<std::string> all = backend_->warnings();
  if (files() != nullptr) all.insert(all.end(), files()->warnings().begin(), files()->warnings().end());
  return all;
}

// No file rule reaches the sandbox's own /dev.
std::optional<std::string> Enclosure::given_folder() const {
  if (!has_wall()) return std::nullopt;
  return guest() != nullptr ? guest()->given_folder : "/dev/postern";
}

std::optional<std::string> Enclosure::locked_git_config(const std::string& folder) const {
  if (files() == nullptr) return std::nullopt;
  if (guest() == nullptr) return files()->locked_git_config(folder);
  const std::optional<std::string> on_host = guest()->to_host(folder);
  const std::optional<std::string> config = on_host ? files()->locked_git_config(*on_host) : std::nullopt;
  return config ? guest()->to_guest(*config) : std::nullopt;
}

bool Enclosure::could_have_written(const std::filesystem::path& file) const {
  return files() == nullptr || files()->could_have_written(file);
}

}  // namespace postern::gateway
