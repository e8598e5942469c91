#include "gateway/run/checkup.h"

#include <fcntl.h>

#include <cstdlib>

#include <fmt/core.h>

#include "gateway/evidence/recorder.h"
#include "gateway/gate/enforcement.h"
#include "gateway/run/enclosure.h"
#include "sandbox/exec/attempt.h"
#include "sandbox/os/io.h"

namespace postern::gateway {
namespace {

namespace fs = std::filesystem;

// `step` returns a check or what it found, or throws.
template <typename Step>
Check attempt(const std::string& name, Step step) {
  try {
    if constexpr (std::is_same_v<decltype(step()), Check>) {
      return step();
    } else {
      return {.name = name, .detail = step()};
    }
  } catch (const grammar::BadValue& error) {
    return {.name = name, .result = Check::Result::failed, .detail = error.what(), .cure = error.help()};
  } catch (const std::exception& error) {
    return {.name = name, .result = Check::Result::failed, .detail = error.what()};
  }
}

// An empty workspace with no policy files, so that the machine can be tested whatever is wrong with the real ones.
class BlankPlaces {
 public:
  explicit BlankPlaces(policy::Places real) : places_(std::move(real)) {
    std::string folder = fs::canonical(fs::temp_directory_path()) / "postern-doctor-XXXXXX";
    sandbox::checked(::mkdtemp(folder.data()) != nullptr ? 0 : -1, "cannot make " + folder);
    places_.roots.workspace = folder;
    places_.managed_folder = places_.user_folder = places_.project_folder();
    places_.policy_files.clear();
  }
  ~BlankPlaces() {
    std::error_code ignored;
    fs::remove_all(places_.roots.workspace, ignored);
  }
  BlankPlaces(const BlankPlaces&) = delete;
  BlankPlaces& operator=(const BlankPlaces&) = delete;

  const policy::Places& places() const { return places_; }

 private:
  policy::Places places_;
};

std::string check_policy(const policy::Loaded& loaded) {
  if (!loaded.policy) {
    throw grammar::BadValue("it does not load", "correct the errors that `postern show` prints");
  }
  require_enforceable(*loaded.policy, Wall::sandbox);
  return describe_sources(loaded);
}

std::string loosened_sandbox_settings(const policy::Policy& policy) {
  std::string names;
  for (const policy::SettingInfo& info : policy::setting_table()) {
    const policy::SettingValue& value = policy.settings().value(info.setting);
    if (!info.name.starts_with("sandbox.")) continue;
    if (is_at_least_as_tight(info.setting, value, policy::Settings().value(info.setting))) continue;
    names += fmt::format("{}{} = {}", names.empty() ? "" : ", ", info.name, setting_text(info.setting, value));
  }
  return names;
}

Check try_sandbox(const policy::Places& places, const policy::Loaded& loaded) {
  check_policy(loaded);
  const Preflight preflight(places, loaded, "doctor");
  Enclosure enclosure(preflight, {}, Confine::yes);
  if (const std::optional<std::string> notice = enclosure.fallback_notice()) {
    return {.name = "sandbox", .result = Check::Result::warning, .detail = "commands would be " + *notice};
  }
  sandbox::Listeners listeners = enclosure.await_ready();
  sandbox::Confinement& confinement = enclosure.confinement();
  const sandbox::ExecListener execs(std::move(listeners.execs), std::move(listeners.sockets));

  const sandbox::Fd nothing(sandbox::checked(::open("/dev/null", O_RDWR | O_CLOEXEC), "cannot open /dev/null"));
  const sandbox::Fd errors = sandbox::memory_file();
  confinement.start({.words = {"/bin/sh", "-c", ":"}, .directory = places.roots.workspace},
                    {.files = {sandbox::duplicate(nothing.get()), sandbox::duplicate(nothing.get()),
                               sandbox::duplicate(errors.get())}});
  if (const std::optional<sandbox::ExecCall> call = execs.next(confinement.events())) {
    // A machine that keeps one process from looking into another would have every program refused.
    sandbox::inspect_exec(*call, sandbox::Privilege::drop);
    execs.proceed(*call);
  }
  if (const int status = confinement.next_event().status(); status != 0) {
    throw std::runtime_error(fmt::format("/bin/sh ended with {} inside\n{}", status, sandbox::content_of(errors)));
  }
  Check check{.name = "sandbox", .detail = "ran a command with " + enclosure.program()};
  if (const std::string loosened = loosened_sandbox_settings(*loaded.policy); !loosened.empty()) {
    check.detail += "\nloosened by " + loosened;
  }
  return check;
}

}  // namespace

std::string describe_sources(const policy::Loaded& loaded) {
  std::string names;
  for (const fs::path& file : loaded.files) names += (names.empty() ? "" : ", ") + file.string();
  return names.empty() ? "none yet, so every request is refused; `postern init` writes one" : names;
}

std::vector<Check> check_up(const policy::Places& places, const policy::Loaded& loaded) {
  const Check policy = attempt("policy", [&] { return check_policy(loaded); });
  Check workspace = attempt("workspace", [&] {
    require_usable_workspace(places.roots);
    return places.roots.workspace;
  });
  if (workspace.result == Check::Result::failed) workspace.result = Check::Result::warning;

  Check state = attempt("state", [&] {
    const Recorder recorder(places.state);
    return fmt::format("the log in {} opens for writing", places.state.string());
  });
  if (state.result == Check::Result::failed && state.cure.empty()) {
    state.cure = "repair that folder, or set POSTERN_HOME to another one on a local disk";
  }

  const Check sandbox = attempt("sandbox", [&] {
    if (policy.result == Check::Result::ok && workspace.result == Check::Result::ok) return try_sandbox(places, loaded);
    const BlankPlaces blank(places);
    return try_sandbox(blank.places(), policy::load(blank.places()));
  });
  return {sandbox, state, policy, workspace};
}

}  // namespace postern::gateway
