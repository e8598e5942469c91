#include "gateway/run/run.h"

#include <unistd.h>

#include <stdexcept>

#include <fmt/core.h>

#include "cli/backend_flags.h"
#include "cli/commands.h"
#include "cli/credential_flags.h"
#include "cli/gate_flags.h"
#include "cli/policy_flags.h"
#include "gateway/gate/enforcement.h"
#include "gateway/run/checkup.h"
#include "gateway/shell_tool/shell_tool.h"
#include "grammar/text/text.h"
#include "policy/ir/size.h"
#include "sandbox/confinement.h"

namespace postern::cli {
namespace {

struct RunFlags {
  PolicyFlags policy;
  BackendFlags backend;
  GateFlags gate;
  CredentialFlags credentials;
  std::vector<std::string> variables;
  std::vector<std::string> published;
  std::optional<std::string> tty;
  std::optional<std::string> timeout;
  std::optional<std::string> max_output;
  std::optional<std::string> text;
  bool unsandboxed = false;
  bool observe = false;
  std::vector<std::string> command;
};

sandbox::TtyChoice parse_tty(const std::string& word) {
  if (word == "auto") return sandbox::TtyChoice::automatic;
  if (word == "yes") return sandbox::TtyChoice::yes;
  if (word == "no") return sandbox::TtyChoice::no;
  throw grammar::BadValue(fmt::format("--tty cannot be `{}`", word), grammar::suggest(word, {"auto", "yes", "no"}));
}

sandbox::Variables parse_variables(const std::vector<std::string>& assignments) {
  sandbox::Variables variables;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw grammar::BadValue(fmt::format("--env needs KEY=VALUE, not `{}`", assignment),
                              "to pass on one of your own variables, put `set env.pass = [KEY]` in the policy");
    }
    variables[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  return variables;
}

std::string with_unit(const std::string& amount, const char* unit) {
  return !amount.empty() && amount.find_first_not_of("0123456789") == std::string::npos ? amount + unit : amount;
}

sandbox::Limits parse_limits(const RunFlags& flags) {
  sandbox::Limits limits;
  if (flags.timeout) limits.time = policy::parse_duration(with_unit(*flags.timeout, "s"));
  if (limits.time == std::chrono::seconds(0))
    throw grammar::BadValue("--timeout cannot be 0", "leave it out for no limit");
  if (flags.max_output) limits.output_bytes = policy::parse_size(with_unit(*flags.max_output, "B"));
  return limits;
}

void check_usage(const RunFlags& flags) {
  if (!flags.text && flags.command.empty()) {
    throw grammar::BadValue("there is no command to run", "try `postern run -- bash` or `postern run -c 'ls | wc'`");
  }
  if (flags.text && !flags.command.empty()) {
    throw grammar::BadValue(fmt::format("-c takes one text, and `{}` follows it", flags.command.front()),
                            "put the whole text in quotes");
  }
  if (flags.unsandboxed && !flags.text) throw grammar::BadValue("--unsandboxed goes only with -c");
  if ((flags.text || flags.max_output) && flags.tty == "yes") {
    throw grammar::BadValue("--tty yes does not go with -c or --max-output");
  }
}

void begin_observing(const policy::Policy& policy) {
  if (policy.settings().fully_sealed()) {
    throw std::runtime_error("the policy sets `sealed = true`, which refuses --observe");
  }
  gateway::say_on_stderr("observing: requests that no rule matches go through, to any host; then try `postern learn`");
}

int run(const RunFlags& flags) {
  check_usage(flags);
  sandbox::fill_standard_streams();
  const std::string name = flags.text ? "bash" : std::filesystem::path(flags.command.front()).filename();
  gateway::RunOptions options{.command = flags.command,
                              .variables = parse_variables(flags.variables),
                              .tty = parse_tty(flags.tty.value_or("auto")),
                              .proxy = flags.gate.proxy_options()};
  options.limits = parse_limits(flags);
  if (flags.max_output) options.tty = sandbox::TtyChoice::no;
  for (const std::string& port : flags.published) options.published.push_back(gateway::PublishedPort::parse(port));
  policy::Places places = flags.policy.places();
  places.observes = flags.observe;
  policy::Loaded loaded = load_policy(places, flags.gate.quiet() ? Warnings::hidden : Warnings::few);
  options.backend = flags.backend.choose(places, *loaded.policy);
  options.gate = flags.gate.gate_options(name, options.backend.wall());
  if (flags.observe) begin_observing(*loaded.policy);
  std::optional<std::string> text = flags.text;
  options.proxy.vault = flags.credentials.take_values(loaded, options.gate);
  if (const auto& vault = options.proxy.vault) {
    // The caller's shell may have put a value into the words.
    for (std::string& word : options.command) word = vault->masked(word);
    if (text) text = vault->masked(*text);
  }

  if (text) return gateway::run_shell_text(places, loaded, {*text, flags.unsandboxed}, std::move(options));

  // A shell inside looks just like the one outside, so a person is told which it is. A script is not.
  if (!flags.gate.quiet() && ::isatty(STDERR_FILENO) == 1) {
    options.greeting = grammar::printable(
        fmt::format("confined to {}; policy: {}", places.roots.workspace, gateway::describe_sources(loaded)));
  }
  return gateway::run_confined(places, loaded, std::move(options));
}

}  // namespace

void add_run(Command& postern) {
  auto flags = std::make_shared<RunFlags>();
  Command& command = postern.subcommand("run", "Run a command in the sandbox, behind the policy");
  flags->policy.add_to(command);
  flags->backend.add_to(command);
  flags->gate.add_to(command);
  flags->credentials.add_to(command);
  command.option("-e,--env", "KEY=VALUE", flags->variables, "Set a variable for the command (repeatable)")
      .option("--publish", "[HOST_PORT:]PORT", flags->published,
              "Let the host reach this port of the sandbox, on 127.0.0.1 (repeatable)")
      .option("--tty", "auto|yes|no", flags->tty, "Give the command a terminal; by default, where Postern has one")
      .option("-c", "TEXT", flags->text, "Judge bash text and run it, as an agent's shell tool")
      .flag("--unsandboxed", flags->unsandboxed, "With -c: ask for approval to run outside the sandbox")
      .flag("--observe", flags->observe, "Let through and record the requests that no rule matches, for `learn`")
      .option("--timeout", "DURATION", flags->timeout, "End the command after this long, such as 90s or 10m")
      .option("--max-output", "SIZE", flags->max_output, "Pass on only this much output, such as 30000 or 64KiB")
      .words("-- COMMAND...", flags->command, [](const std::string&) { return true; })
      .footer(
          "The exit status is the command's; or 124 if it timed out, 125 if Postern failed, 126 if it is\n"
          "refused or cannot be executed, 127 if it was not found.")
      .fails_with(sandbox::run_status::postern_failed)
      .runs([flags] { return run(*flags); });
}

}  // namespace postern::cli
