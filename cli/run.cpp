#include "gateway/run/run.h"

#include <unistd.h>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/run_setup_flags.h"
#include "gateway/run/checkup.h"
#include "gateway/shell_tool/shell_tool.h"
#include "grammar/text/text.h"
#include "policy/ir/size.h"
#include "sandbox/confinement.h"

namespace postern::cli {
namespace {

struct RunFlags {
  RunSetupFlags setup;
  std::optional<std::string> tty;
  std::optional<std::string> timeout;
  std::optional<std::string> max_output;
  std::optional<std::string> text;
  bool unsandboxed = false;
  std::vector<std::string> command;
};

sandbox::TtyChoice parse_tty(const std::string& word) {
  if (word == "auto") return sandbox::TtyChoice::automatic;
  if (word == "yes") return sandbox::TtyChoice::yes;
  if (word == "no") return sandbox::TtyChoice::no;
  throw grammar::BadValue(fmt::format("--tty cannot be `{}`", word), grammar::suggest(word, {"auto", "yes", "no"}));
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

int run(const RunFlags& flags) {
  check_usage(flags);
  const sandbox::TtyChoice tty = parse_tty(flags.tty.value_or("auto"));
  const sandbox::Limits limits = parse_limits(flags);
  const std::string name = flags.text ? "bash" : std::filesystem::path(flags.command.front()).filename();
  auto [places, loaded, options] = flags.setup.prepare(name, flags.text ? std::vector{*flags.text} : flags.command);
  options.command = flags.command;
  options.tty = flags.max_output ? sandbox::TtyChoice::no : tty;
  options.limits = limits;
  std::optional<std::string> text = flags.text;
  if (const auto& vault = options.proxy.vault) {
    // The caller's shell may have put a value into the words.
    for (std::string& word : options.command) word = vault->masked(word);
    if (text) text = vault->masked(*text);
  }

  if (text) return gateway::run_shell_text(places, loaded, {*text, flags.unsandboxed}, std::move(options));

  // A shell inside looks just like the one outside, so a person is told which it is. A script is not.
  if (!options.gate.quiet && ::isatty(STDERR_FILENO) == 1) {
    options.greeting = grammar::printable(
        fmt::format("confined to {}; policy: {}", places.roots.workspace, gateway::describe_sources(loaded)));
  }
  return gateway::run_confined(places, loaded, std::move(options));
}

}  // namespace

void add_run(Command& postern) {
  auto flags = std::make_shared<RunFlags>();
  Command& command = postern.subcommand("run", "Run a command in the sandbox, behind the policy");
  flags->setup.add_to(command);
  command.option("--tty", "auto|yes|no", flags->tty, "Give the command a terminal; by default, where Postern has one")
      .option("-c", "TEXT", flags->text, "Judge bash text and run it, as an agent's shell tool")
      .flag("--unsandboxed", flags->unsandboxed, "With -c: ask for approval to run outside the sandbox")
      .option("--timeout", "DURATION", flags->timeout, "End the command after this long, such as 90s or 10m")
      .option("--max-output", "SIZE", flags->max_output, "Pass on only this much output, such as 30000 or 64KiB")
      .words("-- COMMAND...", flags->command, [](const std::string&) { return true; })
      .footer(
          "The exit status is the command's; or 124 if it timed out, 125 if Postern failed, 126 if it is\n"
          "refused or cannot be executed, 127 if it was not found.\n\n"
          "Examples:\n"
          "  postern run -- npm test\n"
          "  postern run --timeout 10m -c 'make && make check'\n"
          "  postern run --backend container --image debian:12 -- bash")
      .fails_with(sandbox::run_status::postern_failed)
      .runs([flags] { return run(*flags); });
}

}  // namespace postern::cli
