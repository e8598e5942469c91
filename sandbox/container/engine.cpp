#include "sandbox/container/engine.h"

#include <sys/random.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "sandbox/environment.h"

namespace postern::sandbox::container {
namespace {

namespace fs = std::filesystem;
using grammar::BadValue;

constexpr std::string_view choice_variable = "POSTERN_CONTAINER_ENGINE";

// An engine runs outside any wall, and so does whatever it finds on PATH.
Words trusted_folders(const Site& site) {
  Words folders;
  for (const std::string_view folder : grammar::split(site.search_path, ":")) {
    if (folder.starts_with('/') && !site.could_be_planted(std::string(folder))) folders.emplace_back(folder);
  }
  return folders;
}

std::optional<std::string> find_program(std::string_view name, const Words& folders, const Site& site) {
  for (const std::string& folder : folders) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path) && !site.could_be_planted(path)) return path;
  }
  return std::nullopt;
}

Words candidates(const Variables& host) {
  const auto chosen = host.find(choice_variable);
  if (chosen == host.end() || chosen->second.empty()) return {"podman", "docker"};
  if (chosen->second == "podman" || chosen->second == "docker") return {chosen->second};
  throw BadValue(fmt::format("{} cannot be `{}`", choice_variable, grammar::printable(chosen->second)),
                 "write `podman` or `docker`");
}

Words podman_options(const Words& folders, const Site& site) {
  Words options;
  // crun, the default, refuses a machine that mounts both versions of cgroups.
  if (::access("/sys/fs/cgroup/unified/cgroup.procs", F_OK) == 0) {
    Words places = folders;
    places.emplace_back("/usr/sbin");
    if (find_program("runc", places, site)) options.emplace_back("--runtime=runc");
  }
  if (::access("/run/systemd/system", F_OK) != 0) options.emplace_back("--cgroup-manager=cgroupfs");
  return options;
}

Words environment_of(const Variables& host, const Words& folders) {
  constexpr auto names = std::to_array<std::string_view>({"HOME", "USER", "TMPDIR", "DBUS_SESSION_BUS_ADDRESS"});
  constexpr auto prefixes = std::to_array<std::string_view>({"XDG_", "CONTAINERS_", "STORAGE_", "DOCKER_"});
  Words environment{"PATH="};
  for (const std::string& folder : folders) environment[0].append(&folder == folders.data() ? "" : ":").append(folder);
  for (const auto& variable : host) {
    const auto begins = [&](std::string_view prefix) { return variable.first.starts_with(prefix); };
    if (std::ranges::count(names, variable.first) > 0 || std::ranges::any_of(prefixes, begins)) {
      environment.push_back(fmt::format("{}={}", variable.first, variable.second));
    }
  }
  return environment;
}

}  // namespace

Engine::Engine(const Site& site) {
  const Variables host = this_process_variables();
  const Words folders = trusted_folders(site);
  const Words names = candidates(host);
  for (const std::string& name : names) {
    const std::optional<std::string> program = find_program(name, folders, site);
    if (!program) continue;
    name_ = name;
    if (is_podman()) front_ = podman_options(folders, site);
    front_.insert(front_.begin(), *program);
    environment_ = environment_of(host, folders);
    return;
  }
  throw BadValue(fmt::format("there is no container engine: {} on PATH, outside the workspace and writable paths",
                             names.size() == 1 ? "`" + names[0] + "` is not" : "neither `podman` nor `docker` is"),
                 "install one, as with `sudo apt install podman runc`");
}

std::string Engine::description() const { return fmt::format("{} ({})", name_, front_.front()); }

Child Engine::start(const Words& words) const {
  Words all = front_;
  all.insert(all.end(), words.begin(), words.end());
  return {std::move(all), {}, environment_};
}

bool says(std::string_view output, std::string_view phrase) {
  return grammar::lower_case(output).find(phrase) != std::string::npos;
}

std::string last_lines(std::string_view output) {
  constexpr std::size_t most_lines = 6;
  constexpr std::size_t longest_line = 600;
  const std::vector<std::string_view> lines = grammar::split(output, "\r\n");
  std::string text;
  for (std::size_t i = lines.size() - std::min(lines.size(), most_lines); i < lines.size(); ++i) {
    text.append("\n  ").append(grammar::printable(lines[i].substr(0, longest_line)));
  }
  return text;
}

std::string unique_name() {
  std::uint64_t number = 0;
  checked(::getrandom(&number, sizeof number, 0), "cannot choose a name");
  return fmt::format("postern-{:016x}", number);
}

}  // namespace postern::sandbox::container
