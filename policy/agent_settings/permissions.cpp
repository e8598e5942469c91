#include "policy/agent_settings/permissions.h"

#include <algorithm>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/agent_settings/commands.h"

namespace postern::policy::agent_settings {
namespace {

constexpr std::string_view mcp_prefix = "mcp__";
constexpr std::size_t most_carvable = 1000;  // Each `!` adds to each rule before it.

const std::vector<std::string_view>& known_tools() {
  static const auto tools = grammar::split(
      "Agent Artifact AskUserQuestion Bash BashOutput Cd CronCreate CronDelete CronList Edit EnterPlanMode "
      "EnterWorktree ExitPlanMode ExitWorktree Glob Grep KillShell LS LSP Monitor MultiEdit NotebookEdit NotebookRead "
      "PowerShell Projects PushNotification Read RemoteTrigger ScheduleWakeup Skill SlashCommand Task TaskCreate "
      "TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoRead TodoWrite ToolSearch WebFetch WebSearch Workflow Write",
      " ");
  return tools;
}

// The NAME of a specifier `NAME:VALUE`.
std::string_view parameter_of(std::string_view specifier) {
  const std::size_t colon = specifier.find(':');
  return colon == npos ? "" : grammar::without_blanks(specifier.substr(0, colon));
}

// `timeout:*` and `command:*` are about the programs of those names.
bool tests_bash_parameter(std::string_view specifier) {
  const std::string_view name = parameter_of(specifier);
  if (name == "timeout" || name == "command") return specifier.substr(name.size()) != ":*";
  return name == "run_in_background" || name == "dangerouslyDisableSandbox" || name == "description";
}

DraftPatterns names_of_tool(std::string_view tool) {
  if (tool == "Edit") return {{"Edit"}, {"MultiEdit"}, {"NotebookEdit"}, {"Write"}};
  if (tool == "Read") return {{"Read"}, {"Glob"}, {"Grep"}};
  if (tool == "Task") return {{"Task"}, {"Agent"}};  // Its earlier name.
  const bool is_server = tool.starts_with(mcp_prefix) && tool.find("__", mcp_prefix.size()) == npos;
  if (is_server && !tool.ends_with('*')) return {{std::string(tool)}, {fmt::format("{}__*", tool)}};
  return {{std::string(tool)}};
}

Rendering the_default() { return {.remark = Remark{Change::dropped, "Postern allows this unless a rule forbids it"}}; }

// For a specifier that is no command, path or host.
Rendering objection_to(std::string_view tool, Verdict verdict) {
  if (tool == "Write" || tool == "MultiEdit" || tool == "NotebookEdit" || tool == "Glob") {
    return unusable(fmt::format("a `{}` rule with a path never matches", tool),
                    fmt::format("write {}(...), which covers this tool too", tool == "Glob" ? "Read" : "Edit"));
  }
  if (tool == "PowerShell") return unusable("this rule is for Windows, and has no effect here");
  if (tool.starts_with(mcp_prefix)) return unusable("an MCP rule with parentheses never matches");
  if (tool == "WebFetch") return unusable("this rule names no host", "write WebFetch(domain:HOST)");
  if (verdict == Verdict::allow) return the_default();
  return unusable("Postern does not judge this part of a tool's input, so only the agent itself can enforce the rule");
}

}  // namespace

void PermissionList::add(const Entry& entry, std::string_view rule) {
  const auto add_rule = [&](RuleKind kind, Rendering rendering) {
    sheet_.add_rule(entry, verdict_, kind, std::move(rendering));
  };
  rule = grammar::without_blanks(rule);
  const std::size_t open = rule.find('(');
  const std::string_view tool = rule.substr(0, open);
  if (tool.empty() || tool.find_first_of(" )") != npos || (open != npos && !rule.ends_with(')'))) {
    return add_rule(RuleKind::tool, unusable("this is not a rule", "write `Tool` or `Tool(specifier)`"));
  }
  if (tool.find_first_of("_*") == npos && std::ranges::find(known_tools(), tool) == known_tools().end()) {
    const auto meant = grammar::near_miss(tool, known_tools());
    if (meant || verdict_ != Verdict::allow) {
      sheet_.diagnostics().warning(entry.location, fmt::format("Postern knows no tool named `{}`", tool),
                                   meant ? fmt::format("did you mean `{}`?", *meant) : "");
    }
  }
  if (open == npos) return add_whole_tool(entry, tool);

  const std::string_view specifier = grammar::without_blanks(rule.substr(open + 1, rule.size() - open - 2));
  const bool is_everything = specifier.find_first_not_of('*') == npos;
  if (tool == "Read" || tool == "Edit") {
    add_path(entry, tool == "Read" ? RuleKind::read : RuleKind::write, specifier);
  } else if (is_everything && (tool == "Bash" || tool == "WebFetch" || tool == "WebSearch" || tool == "Agent")) {
    add_whole_tool(entry, tool);
  } else if (tool == "Bash" && (verdict_ == Verdict::allow || !tests_bash_parameter(specifier))) {
    add_rule(RuleKind::exec, render_command(specifier, verdict_, anchors_.roots.home));
  } else if (tool == "WebFetch" && parameter_of(specifier) == "domain") {
    add_rule(RuleKind::connect, render_host(grammar::without_blanks(specifier.substr(specifier.find(':') + 1))));
  } else {
    add_rule(RuleKind::tool, objection_to(tool, verdict_));
  }
}

void PermissionList::add_whole_tool(const Entry& entry, std::string_view tool) {
  // An ask is about the one call, and not about each program that it starts.
  if (tool == "Bash" && verdict_ != Verdict::ask) sheet_.add_rule(entry, verdict_, RuleKind::exec, {{{"*", true}}});
  if (verdict_ != Verdict::allow) {
    sheet_.add_rule(entry, verdict_, RuleKind::tool, {names_of_tool(tool)});
  } else if (tool != "Bash") {
    sheet_.add_rule(entry, verdict_, RuleKind::tool, the_default());
  }
}

void PermissionList::add_path(const Entry& entry, RuleKind kind, std::string_view pattern) {
  const auto drop = [&](Rendering why) { sheet_.remark(entry, std::move(*why.remark)); };
  if (!pattern.starts_with('!')) {
    Rendering rendering = render_rule_path(pattern, verdict_, anchors_);
    if (verdict_ == Verdict::allow && kind == RuleKind::read && !rendering.patterns.empty()) return drop(the_default());
    const auto position = sheet_.add_rule(entry, verdict_, kind, std::move(rendering));
    const bool closes_folder = pattern.ends_with('/') || pattern.ends_with("/**");
    if (position && is_relative_rule_path(pattern) && !closes_folder && carvable_.size() < most_carvable) {
      carvable_.emplace_back(kind, *position);
    }
    return;
  }

  pattern.remove_prefix(1);
  const auto is_of_kind = [&](const auto& rule) { return rule.first == kind; };
  if (verdict_ == Verdict::allow || !is_relative_rule_path(pattern) || std::ranges::none_of(carvable_, is_of_kind)) {
    return drop(unusable("this `!` has no effect",
                         "it takes a relative path out of the relative deny or ask rules above it, and opens nothing "
                         "in a folder that is closed as a whole"));
  }
  // It loosens, so it is read as narrowly as an allow.
  const DraftPatterns paths = sheet_.accept(entry, render_rule_path(pattern, Verdict::allow, anchors_), verdict_, kind);
  for (const auto& rule : carvable_) {
    if (is_of_kind(rule) && !paths.empty()) sheet_.carve(rule.second, paths);
  }
}

Rendering render_host(std::string_view pattern) {
  const bool is_plain = pattern.find('*', 1) == npos &&
                        (!pattern.starts_with('*') || pattern.size() == 1 || pattern.find_first_of(".:") == 1);
  return {{{std::string(pattern), !is_plain}}};
}

}  // namespace postern::policy::agent_settings
