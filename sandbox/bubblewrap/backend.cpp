#include "sandbox/bubblewrap/backend.h"

#include <filesystem>
#include <optional>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/ir/setting.h"
#include "sandbox/bubblewrap/bubblewrap.h"
#include "sandbox/mounts/host_files.h"
#include "sandbox/mounts/mounted_policy.h"
#include "sandbox/sockets/broker.h"

namespace postern::sandbox {
namespace {

using policy::Setting;

constexpr int max_launches = 5;

// The host's sockets that `sandbox.socket_paths` names, past any links.
std::vector<std::string> find_named_sockets(const Site& site, std::vector<std::string>& warnings) {
  const policy::Settings& settings = site.loaded.policy->settings();
  const policy::Roots& roots = site.places.roots;
  std::vector<std::string> found;
  for (const std::string& entry : settings.list(Setting::sandbox_socket_paths)) {
    const std::string path =
        entry.starts_with('~') ? std::string(roots.folder(policy::Anchor::home)) + entry.substr(1) : entry;
    const Route route = follow(HostSnapshot(), path);
    const auto warn = [&](std::string_view why) {
      warnings.push_back(fmt::format("`sandbox.socket_paths` does not open {}: {}", grammar::printable(path), why));
    };
    std::error_code unknown;
    if (!route.end || (!route.turns.empty() && site.could_be_planted(path))) {
      warn("a sandboxed command could have made a link on the way; name the link's target");
    } else if (!std::filesystem::is_socket(*route.end, unknown)) {
      warn("there is no socket there");
    } else if (!settings.enabled(Setting::sandbox_host_sockets) && !can_broker_sockets()) {
      warn("that needs Linux 5.19, and `pidfd_getfd`, which containers may refuse");
    } else {
      found.push_back(*route.end);
    }
  }
  return found;
}

// Otherwise it is this workspace or policy that failed, and a repository could arrange that.
bool is_machine_unfit(const std::string& program, const policy::Loaded& loaded) {
  const Obstacle obstacle = find_obstacle(program, stage_options(loaded.policy->settings()));
  // Any project may turn `sandbox.weaker_nesting` off, since that is meant to tighten.
  const bool project_may_be_cause = loaded.project != policy::ProjectTrust::no_project &&
                                    loaded.policy->settings().origin(Setting::sandbox_weaker_nesting);
  return obstacle == Obstacle::namespaces || (obstacle == Obstacle::proc && !project_may_be_cause);
}

class Sandbox final : public Backend {
 public:
  Sandbox(const Site& site, BubblewrapProgram bubblewrap)
      : bubblewrap_(std::move(bubblewrap)),
        options_{stage_options(site.loaded.policy->settings()), find_named_sockets(site, warnings_)},
        files_(as_mounts_see_it(site.loaded, options_.socket_paths), site.places, site.time, site.fields),
        confinement_(launch_bubblewrap(bubblewrap_.path, files_, options_)) {
    // The caller must know now whether to do without.
    if (!site.loaded.policy->settings().enabled(Setting::sandbox_required)) ready_ = await_launch();
  }

  std::string program() const override {
    return fmt::format("bubblewrap {} ({})", bubblewrap_.version.text(), bubblewrap_.path);
  }
  Listeners await_ready() override { return ready_ ? std::move(*ready_) : await_launch(); }
  Confinement& confinement() override { return *confinement_; }
  void close() override { confinement_.reset(); }
  FileWall* files() override { return &files_; }
  std::vector<std::string> own_program() const override { return {files_.own_program()}; }
  std::vector<std::string> warnings() const override { return warnings_; }

 private:
  Listeners await_launch() {
    for (int launches = 1;; ++launches) {
      try {
        return confinement_->await_ready();
      } catch (const CannotStart& failure) {
        if (launches == max_launches || !lost_a_mount(failure)) throw;
      }
      confinement_ = launch_bubblewrap(bubblewrap_.path, files_, options_);
    }
  }

  BubblewrapProgram bubblewrap_;
  std::vector<std::string> warnings_;
  SandboxOptions options_;
  FileWall files_;
  std::unique_ptr<Confinement> confinement_;
  std::optional<Listeners> ready_;
};

}  // namespace

StageOptions stage_options(const policy::Settings& settings) {
  return {.weaker_nesting = settings.enabled(Setting::sandbox_weaker_nesting),
          .user_namespaces = settings.enabled(Setting::sandbox_user_namespaces),
          .host_sockets = settings.enabled(Setting::sandbox_host_sockets),
          .names_sockets = !settings.list(Setting::sandbox_socket_paths).empty(),
          .local_binding = settings.enabled(Setting::sandbox_local_binding)};
}

BubblewrapProgram find_bubblewrap(const Site& site) {
  const std::string& named = site.loaded.policy->settings().text(Setting::sandbox_bwrap);
  if (named.empty()) return find_bubblewrap(site.search_path, site.could_be_planted);
  if (site.could_be_planted(named)) {
    throw grammar::BadValue(fmt::format("`sandbox.bwrap` names {}, which a confined command could have written", named),
                            "keep bubblewrap outside the workspace and every writable path");
  }
  return named_bubblewrap(named);
}

std::unique_ptr<Backend> make_sandbox(const Site& site) {
  std::optional<BubblewrapProgram> bubblewrap;
  try {
    bubblewrap = find_bubblewrap(site);
    return std::make_unique<Sandbox>(site, *bubblewrap);
  } catch (const CannotStart& error) {
    const bool required = site.loaded.policy->settings().enabled(Setting::sandbox_required);
    if (required || (bubblewrap && !is_machine_unfit(bubblewrap->path, site.loaded))) throw;
    throw NoSandboxHere(error);
  }
}

}  // namespace postern::sandbox
