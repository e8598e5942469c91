// Statements that open more than they seem to. Each suspicion is put to `decide`, so a deny that closes it counts.
#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "grammar/text/text.h"
#include "policy/decide/decide.h"
#include "policy/ir/setting.h"
#include "policy/lint/checks.h"
#include "policy/lint/sample.h"
#include "policy/lint/shared_domains.h"

namespace postern::policy::lint {
namespace {

namespace syntax = grammar::gate;

// No pattern that is meant to leave something open covers them all.
constexpr auto unlike_names = std::to_array<std::string_view>({"x", "program", "7z"});

constexpr auto path_folders = std::to_array<std::string_view>({"~/.local/bin",
                                                               "~/bin",
                                                               "~/.cargo/bin",
                                                               "~/go/bin",
                                                               "~/.bun/bin",
                                                               "~/.deno/bin",
                                                               "~/.npm-global/bin",
                                                               "~/.volta/bin",
                                                               "~/.yarn/bin",
                                                               "~/.pyenv/shims",
                                                               "~/.rbenv/shims",
                                                               "~/.asdf/shims",
                                                               "~/.nix-profile/bin",
                                                               "~/.dotnet/tools",
                                                               "~/.local/share/mise/shims",
                                                               "/usr/local/bin",
                                                               "/usr/local/sbin",
                                                               "/usr/bin",
                                                               "/usr/sbin",
                                                               "/bin",
                                                               "/sbin",
                                                               "/snap/bin",
                                                               "/opt/homebrew/bin",
                                                               "/home/linuxbrew/.linuxbrew/bin"});

struct Interpreter {
  std::string_view name;
  std::string_view takes_code;  // The word before the code.
};

constexpr auto interpreters = std::to_array<Interpreter>(
    {{"bash", "-c"}, {"sh", "-c"},     {"dash", "-c"},    {"zsh", "-c"},     {"ksh", "-c"},    {"fish", "-c"},
     {"csh", "-c"},  {"tcsh", "-c"},   {"pwsh", "-c"},    {"busybox", "sh"}, {"python", "-c"}, {"pypy", "-c"},
     {"node", "-e"}, {"nodejs", "-e"}, {"deno", "eval"},  {"bun", "-e"},     {"perl", "-e"},   {"ruby", "-e"},
     {"php", "-r"},  {"lua", "-e"},    {"Rscript", "-e"}, {"awk", "--"},     {"gawk", "--"},   {"mawk", "--"}});

std::string strangers_under(const std::string& domain) {
  return domain.empty() ? "anyone can register a name that it matches"
                        : fmt::format("anyone can get a name under {}", domain);
}

class Risks {
 public:
  Risks(const Case& subject, Findings& findings) : subject_(subject), findings_(findings) {
    for (const Rule& rule : subject.policy.rules()) {
      if (rule.verdict != Verdict::allow || subject.has_ended(rule.until)) continue;
      if (subject.outline.find(rule) != nullptr) allows_.push_back(&rule);
    }
  }

  void check() {
    for (const Credential& credential : subject_.policy.credentials()) check_credential(credential);
    const bool lists_programs = subject_.policy.settings().verdict(Setting::default_exec) == Verdict::deny;
    for (const Rule* rule : allows_) {
      for (const Pattern& pattern : rule->matcher.patterns) {
        if (const auto* network = std::get_if<NetworkPattern>(&pattern)) check_host(*rule, network->host);
        if (rule->kind == RuleKind::write && check_path(*rule, std::get<FilePattern>(pattern))) break;
        if (rule->kind == RuleKind::exec && lists_programs) check_program(*rule, pattern);
      }
    }
  }

 private:
  void check_credential(const Credential& credential) {
    const Written* written = subject_.outline.find(credential.origin);
    const auto* syntax = written != nullptr ? written->as<syntax::Credential>() : nullptr;
    if (syntax == nullptr) return;
    for (const HostPattern& host : credential.hosts) {
      if (const auto domain = shared_domain_of(host)) {
        findings_.push_back(written->finding(
            Code::credential_wildcard, written->span_of(host.text(), syntax->hosts),
            fmt::format("`{}` hands {} to strangers: {}", host.text(), credential.name, strangers_under(*domain)),
            "name the exact hosts"));
      }
    }
  }

  void check_host(const Rule& rule, const HostPattern& host) {
    const auto domain = shared_domain_of(host);
    if (!domain || is_closed_by_deny(rule, host)) return;
    report(rule, Code::public_wildcard, host.text(),
           fmt::format("`{}` opens the hosts of strangers: {}", host.text(), strangers_under(*domain)),
           "name the hosts that you need");
  }

  // A deny for one stranger, or for one port, leaves the others.
  bool is_closed_by_deny(const Rule& rule, const HostPattern& host) const try {
    for (const std::string_view label : unlike_names) {
      const std::string name = fmt::format("{}", fmt::join(grammar::split_at_each(host.text(), '*'), label));
      for (const std::uint16_t port : host.ports.empty() ? std::vector<std::uint16_t>{80, 443, 49'157} : host.ports) {
        const Decision decision = decide_for(rule, {NetworkAction{{Host::parse(with_wildcards_filled(name)), port}}});
        if (decision.verdict != Verdict::deny || decision.basis != Basis::rules) return false;
      }
    }
    return true;
  } catch (const grammar::BadValue&) {
    return false;
  }

  // Returns whether it has reported the rule.
  bool check_path(const Rule& rule, const FilePattern& pattern) {
    if (pattern.anchor == Anchor::workspace || (subject_.outline.find(rule)->is_entry() && leaves_its_folder(rule)))
      return false;
    const Roots& roots = standalone_roots();
    const std::string_view anchor = roots.folder(pattern.anchor);
    const std::string_view glob = pattern.glob.text();
    const std::string own = std::string(anchor).append(glob.substr(0, glob.size() - std::string_view("/**").size()));
    for (const std::string_view spelled : path_folders) {
      const std::string folder =
          spelled.starts_with('~') ? std::string(roots.home).append(spelled.substr(1)) : std::string(spelled);
      const bool is_inside = !path_within(folder, own).value_or("").empty();
      const auto opens = [&](std::string_view name) {
        const std::string file = is_inside ? with_wildcards_filled(own) : fmt::format("{}/{}", folder, name);
        const auto rest = path_within(anchor, file);
        return rest && pattern.glob.matches(*rest) && allows(rule, {FileAction{Access::write, {file}, roots}});
      };
      if (std::ranges::none_of(unlike_names, opens)) continue;
      const std::string_view start = pattern.anchor == Anchor::home ? "~" : "";
      report(rule, Code::writable_path, std::string(start).append(pattern.glob.fixed_prefix()),
             fmt::format("this lets a command write in {}, which is usually on PATH", spelled),
             "a program that is left there runs later, outside the sandbox");
      return true;
    }
    return false;
  }

  void check_program(const Rule& rule, const Pattern& pattern) {
    const auto* program = std::get_if<ProgramPattern>(&pattern);
    const std::string& text = (program != nullptr ? program->program : std::get<CommandPattern>(pattern).text).text();
    const std::string written = text.substr(0, text.find(' '));
    const bool has_wildcard = written.find('*') != std::string::npos;
    // Without its folder and its version, as in /usr/bin/python3.11.
    std::string_view family = std::string_view(written).substr(written.rfind('/') + 1);
    family = family.substr(0, family.find_last_not_of("0123456789.*") + 1);
    for (const Interpreter& interpreter : interpreters) {
      std::string name(interpreter.name);
      if (interpreter.name == family && !TextGlob(written).matches(name)) {
        name = written.substr(0, written.find('*'));
      } else if (interpreter.name != family && !(has_wildcard && TextGlob(written).matches(name))) {
        continue;
      }
      for (const std::vector<std::string>& words :
           {std::vector<std::string>{name, std::string(interpreter.takes_code), "CODE"}, {name, "SCRIPT"}}) {
        if (!allows(rule, {ExecAction{words}})) continue;
        return report(
            rule, Code::allowed_interpreter, written,
            fmt::format("this allows `{}`, so any code can run despite `default.exec = deny`", fmt::join(words, " ")),
            "name the script too, or use `ask`");
      }
    }
  }

  // As an agent that the rule is meant for.
  Decision decide_for(const Rule& rule, Action action) const {
    action.time = subject_.now;
    action.fields = sample_fields(rule.matcher);
    return decide(subject_.policy, action);
  }

  bool allows(const Rule& rule, Action action) const {
    const Decision decision = decide_for(rule, std::move(action));
    return decision.verdict == Verdict::allow && std::ranges::find(decision.rules, &rule) != decision.rules.end();
  }

  void report(const Rule& rule, Code code, std::string_view word, std::string message, std::string help) {
    const Written& written = *subject_.outline.find(rule);
    const grammar::Span span = written.span_of(word, pattern_words(written.as<syntax::Rule>()->matcher));
    findings_.push_back(written.finding(code, span, std::move(message), std::move(help)));
  }

  const Case& subject_;
  Findings& findings_;
  std::vector<const Rule*> allows_;  // The owner's, and in force.
};

}  // namespace

void check_risks(const Case& subject, Findings& findings) { Risks(subject, findings).check(); }

}  // namespace postern::policy::lint
