#include "gateway/shell_tool/agent_note.h"

#include <fmt/format.h>

#include "grammar/text/text.h"
#include "policy/ir/setting.h"

namespace postern::gateway {
namespace {

using policy::Rule;
using policy::Setting;
using policy::Verdict;

constexpr std::size_t most_note_lines = 10;  // For each verdict.
constexpr std::size_t longest_note_line = 200;

std::string note_line(std::string_view text) {
  return grammar::shortened(grammar::printable(text.substr(0, 2 * longest_note_line)), longest_note_line);
}

// A list's name tells a model nothing.
std::string hosts_behind_lists(const Rule& rule) {
  if (!is_network(rule.kind) || rule.origin.text.find('@') == std::string::npos) return {};
  std::string hosts;
  for (const policy::Pattern& pattern : rule.matcher.patterns) {
    if (hosts.size() > longest_note_line) break;
    hosts += (hosts.empty() ? "" : ", ") + std::get<policy::NetworkPattern>(pattern).host.text();
  }
  return fmt::format(" [{}]", hosts);
}

std::string rule_section(std::string_view heading, Verdict verdict, const policy::Policy& policy, policy::Time time) {
  std::string lines;
  std::size_t count = 0;
  for (const Rule& rule : policy.rules()) {
    if (rule.verdict != verdict || (rule.until && *rule.until <= time) || ++count > most_note_lines) continue;
    // A built-in rule is a long list, which the cut must not leave without its reason.
    const std::string reason = rule.reason.empty() ? "" : fmt::format("({}) ", rule.reason);
    lines += fmt::format("- {}\n", note_line(reason + rule.origin.text + hosts_behind_lists(rule)));
  }
  if (count > most_note_lines) lines += fmt::format("- and {} more\n", count - most_note_lines);
  return count == 0 ? "" : fmt::format("\n{}:\n{}", heading, lines);
}

std::string_view fate_of(Verdict verdict) {
  if (verdict == Verdict::ask) return "needs approval";
  return verdict == Verdict::allow ? "is allowed" : "is refused";
}

std::string ways_out(const policy::Settings& settings) {
  if (!settings.enabled(Setting::sandbox_enabled))
    return "- Shell commands run without a sandbox. The rules still apply.\n";
  std::string text;
  if (const auto& excluded = settings.list(Setting::shell_excluded); !excluded.empty()) {
    text = fmt::format(
        "- These run outside the sandbox, if the text has nothing else (no cd, variable or redirection): {}\n",
        note_line(fmt::format("{}", fmt::join(excluded, ", "))));
  }
  const bool can_ask = settings.enabled(Setting::shell_unsandboxed) && !settings.enabled(Setting::unattended);
  return text + (can_ask ? "- Running a command outside the sandbox (--unsandboxed) needs approval.\n"
                         : "- You cannot ask to run a command outside the sandbox.\n");
}

}  // namespace

std::string agent_note(const policy::Policy& policy, const policy::Roots& roots, policy::Time time, Tools tools) {
  const policy::Settings& settings = policy.settings();
  const Verdict uncovered = settings.enabled(Setting::shell_auto_allow) ? Verdict::allow : Verdict::ask;
  std::string note = fmt::format(
      "Your commands run under a security policy, which Postern enforces and logs. Unless a rule below says "
      "otherwise:\n"
      "- You may read files, and write only in {} and in /tmp{}.\n"
      "- A network request {}. Use the proxy that the environment names.\n"
      "- Starting a program {}.\n{}",
      note_line(roots.workspace), tools == Tools::shell ? ", which is new for each run" : "",
      fate_of(settings.verdict(Setting::default_network)),
      fate_of(std::max(settings.verdict(Setting::default_exec), uncovered)),
      tools == Tools::shell ? ways_out(settings) : "");
  note += rule_section("Allowed", Verdict::allow, policy, time);
  note += rule_section(
      settings.enabled(Setting::unattended) ? "Refused, since nobody is there to approve" : "Needs a person's approval",
      Verdict::ask, policy, time);
  note += rule_section("Refused, whatever is allowed above", Verdict::deny, policy, time);
  return note +
         "\nA refusal names its rule, and refused hosts are listed after the output. Do not retry it or look for a "
         "way\n"
         "around it: go on without that step, or tell the user what you need and why.\n";
}

}  // namespace postern::gateway
