#include "sandbox/container/inspection.h"

#include <linux/capability.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "sandbox/os/forked.h"
#include "sandbox/os/io.h"

namespace postern::sandbox::container {
namespace {

namespace fs = std::filesystem;
using grammar::BadValue;
using grammar::printable;
using nlohmann::json;
using Flaw = std::optional<std::string>;

json ask(const Engine& engine, const std::string& name) {
  constexpr std::chrono::minutes patience{2};
  Child client = engine.start({"container", "inspect", name});
  if (const ProcessHandle handle = client.handle(); !becomes_readable(handle.fd(), patience)) handle.kill();
  const std::string output = client.output();
  // Warnings may come before and after the list, which starts on a line of its own.
  if (const std::size_t start = ("\n" + output).find("\n[\n"); start != std::string::npos) {
    json list;
    std::istringstream text(output.substr(start));
    text >> list;
    return list.at(0);
  }
  if (says(output, "no such container")) {
    throw BadValue(fmt::format("{} has no container `{}`", engine.name(), name),
                   fmt::format("`{} ps` lists those that are running", engine.name()));
  }
  throw std::runtime_error(
      fmt::format("{} cannot inspect the container `{}`:{}", engine.name(), name, last_lines(output)));
}

Inspection read_answer(const json& answer) {
  Inspection found{.id = answer.at("Id"), .working_folder = answer.at("Config").value("WorkingDir", "")};
  if (answer.at("State").at("Status") == "running") found.pid = answer.at("State").at("Pid");
  for (const json& mount : answer.value("Mounts", json::array())) {
    const std::string source = mount.value("Source", "");
    if (!source.starts_with('/')) continue;
    std::error_code unknown;
    const fs::path real = fs::canonical(source, unknown);
    found.mounts.push_back({unknown ? source : real.string(), mount.at("Destination")});
  }
  return found;
}

std::vector<std::string> lines_about(pid_t pid, std::string_view file) {
  std::ifstream stream(fmt::format("/proc/{}/{}", pid, file));
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

// A remote engine's number means some other process here.
bool is_within_reach(const Inspection& found) {
  const auto mentions_it = [&](std::string_view file) {
    return std::ranges::any_of(lines_about(found.pid, file),
                               [&](const std::string& line) { return line.find(found.id) != line.npos; });
  };
  std::error_code closed;
  return !found.id.empty() && (mentions_it("cgroup") || mentions_it("mountinfo")) &&
         !fs::read_symlink(fmt::format("/proc/{}/ns/mnt", found.pid), closed).empty();
}

Flaw network_flaw(pid_t pid) {
  if (shares_namespace(pid, "net")) return "it has the host's network";
  // The kernel puts these in every network once their drivers are loaded. Without a real device they lead nowhere.
  constexpr auto harmless = std::to_array<std::string_view>(
      {"lo", "tunl0", "sit0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "ip6tnl0", "ip6gre0"});
  const std::vector<std::string> lines = lines_about(pid, "net/dev");
  if (lines.empty()) return "its network cannot be examined";
  for (const std::string& line : lines) {
    if (line.find(':') == line.npos) continue;
    const std::string_view device = grammar::split(line, " :").at(0);
    if (std::ranges::count(harmless, device) == 0)
      return fmt::format("it has the network device {}", printable(device));
  }
  return std::nullopt;
}

Flaw privilege_flaw(pid_t pid) {
  if (shares_namespace(pid, "pid")) return "it shares the host's processes";
  constexpr auto dangerous =
      std::to_array<std::pair<int, std::string_view>>({{CAP_SYS_ADMIN, "SYS_ADMIN"},
                                                       {CAP_NET_ADMIN, "NET_ADMIN"},
                                                       {CAP_SYS_MODULE, "SYS_MODULE"},
                                                       {CAP_SYS_RAWIO, "SYS_RAWIO"},
                                                       {CAP_SYS_BOOT, "SYS_BOOT"},
                                                       {CAP_BPF, "BPF"},
                                                       {CAP_DAC_READ_SEARCH, "DAC_READ_SEARCH"}});
  constexpr std::string_view label = "CapBnd:";
  std::uint64_t allowed = ~0ULL;
  for (const std::string& line : lines_about(pid, "status")) {
    if (line.starts_with(label)) allowed = std::stoull(line.substr(label.size()), nullptr, 16);
  }
  for (const auto& [number, name] : dangerous) {
    if (((allowed >> number) & 1) != 0) return fmt::format("it is privileged, with the capability {}", name);
  }
  return std::nullopt;
}

Flaw mount_flaw(const fs::path& source, const policy::Places& places) {
  const std::string state = fs::weakly_canonical(places.state);
  if (source == "/" || policy::path_within(source.string(), state) || policy::path_within(state, source.string())) {
    return fmt::format("its mount of {} reaches Postern's log and keys", printable(source.string()));
  }
  const auto socket_at = [](const fs::path& path) { return "it has the host's socket " + printable(path.string()); };
  std::error_code unknown;
  if (fs::is_socket(source, unknown)) return socket_at(source);
  for (const fs::directory_entry& entry : fs::directory_iterator(source, unknown)) {
    if (fs::is_socket(entry.symlink_status(unknown))) return socket_at(entry.path());
  }
  return std::nullopt;
}

Flaw way_out(const Inspection& found, const policy::Places& places) {
  if (Flaw flaw = network_flaw(found.pid)) return flaw;
  if (Flaw flaw = privilege_flaw(found.pid)) return flaw;
  for (const SharedFolder& mount : found.mounts) {
    if (Flaw flaw = mount_flaw(mount.host, places)) return flaw;
  }
  return std::nullopt;
}

}  // namespace

Inspection inspect(const Engine& engine, const std::string& name, const policy::Places& places) {
  Inspection found = read_answer(ask(engine, name));
  if (found.pid <= 0) {
    throw BadValue(fmt::format("the container `{}` is not running", name),
                   fmt::format("start it with `{} start`", engine.name()));
  }
  if (!is_within_reach(found)) {
    throw BadValue(fmt::format("the container `{}` runs as another user or on another machine, so Postern cannot watch "
                               "programs in it",
                               name),
                   "use podman or rootless docker, or run Postern as root");
  }
  if (const Flaw flaw = way_out(found, places)) {
    throw BadValue(fmt::format("the container `{}` has a way out besides the gate: {}", name, *flaw),
                   "start it with `--network none` and without that, or use --image");
  }
  return found;
}

}  // namespace postern::sandbox::container
