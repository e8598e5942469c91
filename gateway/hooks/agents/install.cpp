#include "gateway/hooks/agents/install.h"

#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "gateway/hooks/agents/tool_text.h"
#include "gateway/json/json_check.h"
#include "gateway/os/replace_file.h"
#include "policy/load/files.h"

namespace postern::gateway {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::size_t max_settings_bytes = 1 << 20;
constexpr std::chrono::seconds grace{10};
// Agents let a call through if the shell cannot start its hook, as after the binary has been moved.
constexpr std::string_view or_block = " || exit 2";

Json& member(Json& object, const char* name, const Json& empty) {
  Json& value = object[name];
  if (value.is_null()) value = empty;
  if (value.type() != empty.type()) throw std::runtime_error(fmt::format("`{}` is not an {}", name, empty.type_name()));
  return value;
}

class Installer {
 public:
  explicit Installer(const Installation& installation) : installation_(installation), agent_(installation.agent) {}

  void add_to(Json& settings) const {
    if (agent_ == Agent::cursor && settings.emplace("version", 1).first.value() != 1) {
      throw std::runtime_error("its `version` is not 1");
    }
    Json& hooks = member(settings, "hooks", Json::object());
    if (agent_ != Agent::cursor) {
      return add_group(member(hooks, agent_ == Agent::gemini ? "BeforeTool" : "PreToolUse", Json::array()));
    }
    for (const std::string event : {"beforeShellExecution", "beforeReadFile", "beforeMCPExecution", "preToolUse"}) {
      Json& entries = member(hooks, event.c_str(), Json::array());
      const Json ours = entry(event == "preToolUse" ? " --except-shell" : "");
      if (!update(entries, ours)) entries.push_back(ours);
    }
  }

 private:
  std::string command_text(std::string_view flags) const {
    std::string command = shell_words(installation_.command).append(flags);
    if (agent_ != Agent::codex) return command;
    // Codex heeds a status only if all of its message was read, and something was said. It uses the user's shell, and
    // fish gives up a whole line at a missing program.
    return fmt::format(
        "test -x {} && {} || sh -c 'cat >/dev/null; echo postern: the hook failed or is gone >&2; false'",
        shell_words({installation_.command.front()}), command);
  }

  Json entry(std::string_view flags) const {
    Json hook;
    if (agent_ != Agent::cursor) hook["type"] = "command";
    hook["command"] = command_text(flags).append(or_block);
    hook["timeout"] = (installation_.limit + grace).count() * (agent_ == Agent::gemini ? 1000 : 1);
    if (agent_ == Agent::claude) hook["onFailure"] = "block";
    if (agent_ == Agent::cursor) hook["failClosed"] = true;
    return hook;
  }

  void add_group(Json& groups) const {
    const Json ours = entry("");
    for (Json& group : groups) {
      const bool takes_all = group.is_object() && group.value("matcher", Json("*")) == "*";
      if (takes_all && group.contains("hooks") && update(group["hooks"], ours)) return;
    }
    groups.push_back({{"matcher", "*"}, {"hooks", Json::array({ours})}});
  }

  // An earlier installation may have had another path or other flags.
  bool is_ours(const std::string& command) const {
    const std::size_t words = command.find(fmt::format(" hook {} ", name_of(agent_)));
    if (words == std::string::npos || !command.ends_with(or_block)) return false;
    const std::string program = command.substr(0, words);
    return program.ends_with("/postern") || program.ends_with("/postern'") ||
           command_text("").starts_with(command.substr(0, words + 1));
  }

  bool update(Json& entries, const Json& ours) const {
    for (Json& entry : entries) {
      const auto command = entry.find("command");
      if (command == entry.end() || !command->is_string() || !is_ours(command->get<std::string>())) continue;
      entry.update(ours);
      return true;
    }
    return false;
  }

  const Installation& installation_;
  Agent agent_;
};

// With the indentation, line ends and byte-order mark of `original`.
std::string print_like(const Json& settings, std::string_view original) {
  std::string_view indent;
  if (const std::size_t first = original.find('"'); first != std::string_view::npos) {
    const std::size_t start = original.find_last_not_of(" \t", first - 1) + 1;
    indent = original[start - 1] == '\n' ? original.substr(start, first - start) : "";
  }
  if (indent.empty()) indent = "  ";
  constexpr std::string_view mark = "\xef\xbb\xbf";
  const bool has_returns = original.find("\r\n") != std::string_view::npos;
  std::string text(original.starts_with(mark) ? mark : "");
  for (const char c : settings.dump(static_cast<int>(indent.size()), indent.front()) + "\n") {
    text.append(c == '\n' && has_returns ? "\r" : "").push_back(c);
  }
  return text;
}

}  // namespace

fs::path settings_file_of(Agent agent) {
  const char* const name = agent == Agent::codex || agent == Agent::cursor ? "hooks.json" : "settings.json";
  const char* folder = nullptr;
  if (agent == Agent::claude) folder = std::getenv("CLAUDE_CONFIG_DIR");
  if (agent == Agent::codex) folder = std::getenv("CODEX_HOME");
  if (folder != nullptr && *folder != '\0') return fs::path(folder) / name;
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home != '/') throw std::runtime_error("HOME is not set; name the file with --settings");
  return fs::path(home) / fmt::format(".{}", name_of(agent)) / name;
}

bool install_hook(const Installation& installation, const fs::path& file) try {
  const bool exists = fs::exists(fs::symlink_status(file));
  const std::string original = exists ? policy::read_regular_file(file, max_settings_bytes).bytes : "";
  if (original.size() > max_settings_bytes) throw std::runtime_error("it is larger than the limit of 1 MiB");
  const std::string json = trimmed(original).empty() ? "{}" : original;
  if (const std::optional<std::string> problem = find_json_problem(json)) throw std::runtime_error(*problem);

  const Json before = Json::parse(json);
  Json after = before;
  Installer(installation).add_to(after);
  if (after == before) return false;
  // Settings are often a link into a repository of dotfiles, and stay one.
  replace_file(fs::weakly_canonical(fs::absolute(file)), print_like(after, original));
  return true;
} catch (const std::exception& error) {
  throw std::runtime_error(fmt::format("{} was left as it is: {}", file.string(), error.what()));
}

}  // namespace postern::gateway
