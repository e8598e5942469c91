#include "sandbox/container/running.h"

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/container/contained.h"
#include "sandbox/container/inspection.h"
#include "sandbox/container/kit.h"
#include "sandbox/container/misnamed.h"
#include "sandbox/container/stage.h"
#include "sandbox/container/usher.h"
#include "sandbox/exec/source.h"
#include "sandbox/stage/service.h"

namespace postern::sandbox::container {
namespace {

// The workspace is where the container has mounted it. Failing that, the container has one of its own.
Guest guest_in(const Inspection& found, const std::string& workspace, const std::string& folder) {
  Guest guest{.shared = found.mounts,
              .system_root = fmt::format("/proc/{}/root", found.pid),
              .given_folder = folder + "/given"};
  const std::optional<std::string> mounted = guest.to_guest(workspace);
  guest.shared.clear();
  if (mounted) {
    guest.shared.push_back({workspace, *mounted});
    guest.roots.workspace = *mounted;
  } else if (!GuestFiles(guest).is_folder(guest_workspace)) {
    guest.roots.workspace = found.working_folder.empty() ? "/" : found.working_folder;
  }
  return guest;
}

Words exec_words(const std::string& id, const std::string& folder, const BackendOptions& options) {
  const uid_t user = options.user == GuestUser::root ? 0 : agent_id;
  Words words{"exec", fmt::format("--user={0}:{0}", user), "--workdir=/", "--env=LD_PRELOAD=", "--env=LD_AUDIT=", id};
  for (std::string& word : visitor_words(folder)) words.push_back(std::move(word));
  return words;
}

class Running final : public Backend {
 public:
  Running(const Site& site, const std::string& name)
      : options_(site.options),
        name_(name),
        engine_(site),
        found_(inspect(engine_, name, site.places)),
        guest_(guest_in(found_, site.places.roots.workspace, folder_)),
        usher_(found_.pid, folder_) {
    refuse_host_names(*site.loaded.policy, site.places.roots, guest_);
    // Other runs may be in the same network, so the kernel picks the port.
    Launch launch{.words = exec_words(found_.id, folder_, options_), .door = usher_.take_door(), .port = 0};
    contained_.emplace(engine_, std::move(launch), site.loaded.policy->settings());
  }

  Listeners await_ready() override {
    Listeners listeners = contained_->await_ready();
    guest_.port = port_of(listeners.network);
    guest_.variables = guest_variables(contained_->variables(), options_);
    if (const auto home = contained_->variables().find("HOME"); home != contained_->variables().end()) {
      guest_.variables["HOME"] = home->second;
      if (home->second.starts_with('/')) guest_.roots.home = home->second;
    }
    // The command is not the host's user, so the guard needs what privilege we have.
    ExecListener held(std::move(listeners.execs), std::move(listeners.sockets));
    return {.network = std::move(listeners.network),
            .remote_execs = std::make_shared<LocalExecs>(std::move(held), std::nullopt, Privilege::keep)};
  }

  std::string program() const override { return fmt::format("{}, in the container {}", engine_.description(), name_); }
  Confinement& confinement() override { return *contained_; }
  void close() override {
    contained_.reset();
    usher_.dismiss();
  }
  const Guest* guest() const override { return &guest_; }
  std::vector<std::string> own_program() const override { return kit_words(folder_); }

  std::vector<std::string> warnings() const override {
    Words lines = contained_->warnings();
    lines.emplace_back("in a running container, file rules are text checks only: a program can open any file there");
    if (guest_.shared.empty()) {
      lines.push_back(fmt::format("`{}` has not mounted the workspace, so its own {} stands for it", name_,
                                  grammar::printable(guest_.roots.workspace)));
    }
    return lines;
  }

 private:
  BackendOptions options_;
  std::string name_;
  std::string folder_ = "/dev/." + unique_name();  // For the kit.
  Engine engine_;
  Inspection found_;
  Guest guest_;
  Usher usher_;
  std::optional<Contained> contained_;
};

}  // namespace

std::unique_ptr<Backend> visit_running(const Site& site, const std::string& name) {
  return std::make_unique<Running>(site, name);
}

}  // namespace postern::sandbox::container
