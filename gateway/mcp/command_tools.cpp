#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/core.h>

#include "gateway/approvals/view/masking.h"
#include "gateway/evidence/secret_fields.h"
#include "gateway/mcp/call.h"
#include "gateway/mcp/jobs.h"
#include "gateway/mcp/tools.h"
#include "gateway/shell_tool/text_ruling.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::gateway::mcp {
namespace {

using grammar::BadValue;
using std::chrono::seconds;

constexpr std::size_t longest_listed_text = 200;
constexpr std::size_t longest_excerpt = 4000;

// Bash ignores these in its environment or gives them a meaning of its own, so the text would not run as it was judged.
constexpr auto shell_variables = std::to_array<std::string_view>(
    {"_",       "CDPATH",    "ENV",   "EUID", "EXECIGNORE", "GLOBIGNORE", "IFS", "LINENO",          "OLDPWD",
     "OPTARG",  "OPTIND",    "PPID",  "PS1",  "PS2",        "PS4",        "PWD", "POSIXLY_CORRECT", "RANDOM",
     "SECONDS", "SHELLOPTS", "SHLVL", "UID"});

void check_name(const std::string& name) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name.front())) != 0 || !std::ranges::all_of(name, fits)) {
    throw BadValue(fmt::format("`{:.100}` in `env` is not the name of a variable", name));
  }
  if (name.starts_with("BASH") || std::ranges::count(shell_variables, name) > 0) {
    throw BadValue(fmt::format("`env` cannot set {}, which is bash's own", name), "set it in the command");
  }
}

class RunCall {
 public:
  RunCall(Call& call, const Arguments& arguments, bool is_background)
      : call_(call),
        placement_(call.environment().has_mounts ? Placement::sandbox : Placement::text_only),
        order_{.text = call.masked(arguments.text("command").value()),
               .kept_bytes = arguments.number("max_output").value_or(default_output_bytes)},
        question_{.fields = call.fields()} {
    call.details().deeds.emplace_back("shell", without_credentials(order_.text));
    if (const auto limit = arguments.number("timeout"); limit || !is_background) {
      order_.time_limit = seconds(limit.value_or(default_timeout_seconds));
    }
    enter(arguments.text("cwd"));
    showing_.headline = "shell " + with_secrets_masked(without_credentials(order_.text), Masked::command);
    showing_.details = {{"folder", order_.folder}};
    if (placement_ != Placement::sandbox) showing_.details.emplace_back("runs", "with NO wall around the files");
    for (const auto& [name, value] : arguments.get<sandbox::Variables>("env").value_or(sandbox::Variables())) {
      set_variable(call.masked(name), call.masked(value));
    }
    question_.text += question_.text.empty() ? order_.text : "\n" + order_.text;
  }

  void admit() {
    Particulars particulars{.rulebook = call_.environment().gate.rulebook(), .showing = showing_};
    const TextRuling judged = judge(*particulars.rulebook);
    particulars.identity = fmt::format("{}{}{}", order_.folder, '\0', question_.text);
    particulars.judge = [this](const Rulebook& rulebook) {
      call_.forget_files();
      return std::vector{judge(rulebook).ruling};
    };
    particulars.other_asks = [this](const policy::Policy& policy) {
      return quorum_rules_met(policy, question_, call_.surroundings(), placement_);
    };
    asked_commands_ = judged.ruling.hook->asked_commands;
    try {
      admitted_ = call_.admit(judged.ruling, std::move(particulars));
    } catch (Refused& refused) {
      if (refused.refusal.kind != Refusal::Kind::by_policy) throw;
      if (judged.word) refused.excerpt = excerpt(*judged.word).substr(0, longest_excerpt);
      if (!refused.refusal.awaits_approval && !judged.advice.empty()) refused.refusal.next_step = judged.advice;
      throw;
    }
  }

  std::shared_ptr<Command> start() {
    auto command = std::make_shared<Command>(call_.environment(), order_, admitted_, asked_commands_);
    call_.hand_over_outcome();
    return command;
  }

 private:
  void enter(const std::optional<std::string>& named) {
    order_.folder = named ? call_.resolve(call_.masked(*named)) : call_.environment().roots.workspace;
    call_.details().folder = question_.folder = order_.folder;
    if (named && !call_.surroundings().files.is_folder(order_.folder)) {
      throw BadValue(fmt::format("`cwd` leads to {}, which is not a folder", order_.folder));
    }
    order_.variables.push_back("PWD=" + order_.folder);
  }

  // It is judged as a line before the text, since a value such as that of GIT_PAGER is itself run. The value reaches
  // neither a command line nor the record's deeds.
  void set_variable(const std::string& name, const std::string& value) {
    check_name(name);
    question_.text +=
        fmt::format("{} {}={}", question_.text.empty() ? "export" : "", name, grammar::single_quoted(value));
    order_.variables.push_back(fmt::format("{}={}", name, value));
    call_.details().deeds.emplace_back("variable", name);
    showing_.details.emplace_back("variable", fmt::format("{}={}", name, masked_value(name, value)));
  }

  TextRuling judge(const Rulebook& rulebook) const {
    TextRuling judged = rule_on_text(rulebook, question_, call_.surroundings(), placement_);
    judged.ruling = call_.labelled(std::move(judged.ruling));
    return judged;
  }

  Call& call_;
  Placement placement_;
  CommandOrder order_;
  policy::shell::Question question_;
  Showing showing_;
  Admitted admitted_;
  std::vector<policy::ExecAction> asked_commands_;
};

std::shared_ptr<Command> admit_on_job(Call& call, const Arguments& arguments) {
  const std::uint64_t number = arguments.number("job").value();
  call.details().deeds.emplace_back("job", std::to_string(number));
  std::shared_ptr<Command> job = call.environment().jobs.find(number);
  call.admit_tool();
  return job;
}

Result report_on(Command& job, const Arguments& arguments) {
  Result result = job.report();
  result.facts.emplace_back("job", arguments.number("job").value());
  return result;
}

}  // namespace

Result run_command(Call& call, const Arguments& arguments) {
  const bool is_background = arguments.get<bool>("background").value_or(false);
  RunCall run(call, arguments, is_background);
  Jobs& jobs = call.environment().jobs;
  if (is_background) jobs.require_room();
  run.admit();
  if (is_background) {
    const std::uint64_t number = jobs.add([&run] { return run.start(); });
    return {.texts = {fmt::format("Started job {}. See `job_output` and `job_kill`.", number)},
            .facts = {{"outcome", std::string("running")}, {"job", number}}};
  }
  const std::shared_ptr<Command> command = run.start();
  const std::stop_callback on_cancellation(call.cancellation(), [&command] { command->stop(); });
  command->attend();
  return command->report();
}

Result give_job_output(Call& call, const Arguments& arguments) {
  const std::shared_ptr<Command> job = admit_on_job(call, arguments);
  const bool has_ended = job->wait(seconds(arguments.number("wait").value_or(0)), call.cancellation());
  // Nobody would see the output, and it is given only once.
  if (!has_ended && call.cancellation().stop_requested() && !call.environment().steward.is_lost()) {
    throw RequestFailed("it was cancelled");
  }
  return report_on(*job, arguments);
}

Result kill_job(Call& call, const Arguments& arguments) {
  const std::shared_ptr<Command> job = admit_on_job(call, arguments);
  job->stop();
  if (!job->wait(sandbox::steward::grace + StewardLink::patience)) {
    call.environment().steward.lose("a job did not end when it was killed, so the environment was ended");
  }
  return report_on(*job, arguments);
}

Result list_jobs(Call& call, const Arguments& /*arguments*/) {
  call.admit_tool();
  std::vector<Facts> jobs;
  std::string lines;
  for (const auto& [number, job] : call.environment().jobs.all()) {
    const std::string state = job->state();
    const std::string text = job->text().substr(0, longest_listed_text);
    jobs.push_back({{"job", number}, {"outcome", state}, {"command", text}});
    lines += fmt::format("{}  {}  {}\n", number, state, grammar::printable(text));
  }
  return {.texts = {lines.empty() ? "There are no jobs." : lines}, .jobs = std::move(jobs)};
}

}  // namespace postern::gateway::mcp
