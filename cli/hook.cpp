#include "gateway/hooks/hook.h"

#include <memory>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/policy_flags.h"
#include "gateway/hooks/agents/install.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

using gateway::Agent;

struct HookFlags {
  PolicyFlags policy;
  std::string protocol;
  std::optional<std::string> agent;
  std::optional<std::string> timeout;
  std::optional<std::string> settings;
  bool install = false;
  bool except_shell = false;
};

std::chrono::seconds parse_limit(const std::string& text) {
  constexpr std::uint64_t longest = 3600;
  const std::uint64_t seconds = grammar::whole_number(text).value_or(0);
  if (seconds < 1 || seconds > longest) {
    throw grammar::BadValue(fmt::format("--timeout takes seconds from 1 to {}, not `{}`", longest, text));
  }
  return std::chrono::seconds(seconds);
}

int install(const HookFlags& flags, Agent agent, std::chrono::seconds limit) {
  // With a policy that does not load, the hook would block every call.
  load_policy(flags.policy.places());
  std::vector<std::string> command = flags.policy.words();
  command.insert(command.begin(), {std::filesystem::read_symlink("/proc/self/exe"), "hook", flags.protocol});
  if (flags.agent) command.insert(command.end(), {"--agent", *flags.agent});
  if (flags.timeout) command.insert(command.end(), {"--timeout", *flags.timeout});

  const std::string file = flags.settings ? *flags.settings : settings_file_of(agent).string();
  const bool changed = gateway::install_hook({agent, command, limit}, file);
  fmt::print("{} {}\n", changed ? "Installed the hook in" : "The hook is already in", grammar::printable(file));
  if (changed) {
    fmt::print("{}\n", agent == Agent::codex ? "Codex skips a new or changed hook until you trust it there."
                                             : "Start the agent again to use it.");
  }
  return exit_status::fine;
}

int hook(const HookFlags& flags) {
  const Agent agent = gateway::parse_agent(flags.protocol);
  const std::chrono::seconds limit = parse_limit(flags.timeout.value_or("20"));
  if (flags.except_shell && (agent != Agent::cursor || flags.install)) {
    throw grammar::BadValue("--except-shell is only for Cursor's preToolUse hook, where --install puts it");
  }
  if (flags.install) return install(flags, agent, limit);
  if (flags.settings) throw grammar::BadValue("--settings needs --install");
  gateway::serve_hook({.agent = agent,
                       .agent_name = flags.agent,
                       .limit = limit,
                       .skips_shell = flags.except_shell,
                       .find_places = [&](const std::string& folder) { return flags.policy.places(folder); }});
}

}  // namespace

void add_hook(Command& postern) {
  const auto flags = std::make_shared<HookFlags>();
  Command& command = postern.subcommand("hook", "Judge and record an agent's tool call, as its hook");
  flags->policy.add_to(command);
  command.operand("AGENT", flags->protocol, "claude, codex, gemini or cursor")
      .flag("--install", flags->install, "Add the hook, with the other flags, to the agent's settings")
      .option("--settings", "FILE", flags->settings, "With --install: the file to change (default: the user's)")
      .option("--agent", "NAME", flags->agent, "The name that records and `when agent = ...` conditions see")
      .option("--timeout", "SECONDS", flags->timeout, "Block a call that is not judged in this time (default: 20)")
      .flag("--except-shell", flags->except_shell, "For Cursor's preToolUse: leave shell calls to their own hook")
      .footer(
          "The agent writes the call to standard input as JSON. Any failure exits with 2, which blocks the call.\n"
          "Without --workspace, the workspace is the agent's project.\n\n"
          "Example:\n  postern hook claude --install")
      .fails_with(gateway::blocking_status)
      .runs([flags] { return hook(*flags); });
}

}  // namespace postern::cli
