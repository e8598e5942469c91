#include "gateway/shell_tool/shell_tool.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <future>
#include <limits>

#include <fmt/core.h>

#include "gateway/approvals/view/masking.h"
#include "gateway/evidence/secret_fields.h"
#include "gateway/shell_tool/exclusion.h"
#include "gateway/shell_tool/text_ruling.h"
#include "grammar/text/diagnostic.h"
#include "policy/ir/setting.h"
#include "sandbox/guest/guest.h"

namespace postern::gateway {
namespace {

using policy::Setting;

void explain_refusal(const Refusal& refusal, const TextRuling& judged) {
  const bool by_policy = refusal.kind == Refusal::Kind::by_policy;
  std::string text = fmt::format("postern: refused this text, and ran none of it: {}\n", refusal.cause);
  if (by_policy && judged.word) text += excerpt(*judged.word);
  const std::string& next_step =
      by_policy && !refusal.awaits_approval && !judged.advice.empty() ? judged.advice : refusal.next_step;
  if (!next_step.empty()) text += fmt::format("  {}\n", next_step);
  sandbox::write_to_user(text);
}

// Signals are blocked by now, and nothing reads them until the command starts.
Admission await_admission(Gate& gate, const Ruling& ruling, Particulars particulars) {
  std::stop_source cancellation;
  particulars.withdrawn = cancellation.get_token();
  const auto promise = std::make_shared<std::promise<Admission>>();
  std::future<Admission> future = promise->get_future();
  gate.admit({ruling}, std::move(particulars), [promise](Admission a) { promise->set_value(std::move(a)); });
  while (future.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP}, sandbox::is_pending)) cancellation.request_stop();
  }
  Admission admission = future.get();
  auto* refusal = std::get_if<Refusal>(&admission);
  if (refusal != nullptr && refusal->awaits_approval && !refusal->next_step.empty()) {
    refusal->next_step = "That request ends with this run. Ask a person to watch `postern pending`, and run it again.";
  }
  return admission;
}

class ShellTool {
 public:
  ShellTool(const policy::Places& places, const policy::Loaded& loaded, const ShellRequest& request,
            RunOptions& options)
      : policy_(*loaded.policy),
        roots_(places.roots),
        preflight_(places, loaded, options.gate.agent),
        question_{.text = request.text, .folder = preflight_.directory(), .fields = preflight_.fields()},
        placement_(place(request, options)) {}

  bool is_confined() const { return placement_ == Placement::sandbox; }

  bool admit(Gate& gate, const sandbox::Invocation& invocation, const Enclosure& enclosure,
             ApprovedText& approved) const {
    const Placement placement = is_confined() && !enclosure.has_wall() ? Placement::unavailable : placement_;
    policy::shell::Question question = question_;
    question.folder = invocation.directory;
    // A guest has files of its own, and its own names for the host's.
    const sandbox::Guest* const guest = enclosure.guest();
    std::optional<sandbox::GuestFiles> guest_files;
    if (guest != nullptr) guest_files.emplace(*guest);
    const auto there = [&]() -> policy::Surroundings {
      if (guest == nullptr) return here(search_path_in(invocation));
      return {*guest_files, guest->roots, search_path_in(invocation), policy::now()};
    };
    const std::shared_ptr<const Rulebook> rulebook = gate.rulebook();
    const TextRuling judged = rule_on_text(*rulebook, question, there(), placement);
    Particulars particulars{.rulebook = rulebook};
    if (needs_approval(judged.ruling)) particulars.showing = showing(placement);
    particulars.identity = question.text;
    particulars.judge = [&](const Rulebook& other) {
      return std::vector{rule_on_text(other, question, there(), placement).ruling};
    };
    particulars.other_asks = [&](const policy::Policy& policy) {
      return quorum_rules_met(policy, question, there(), placement);
    };
    const Admission admission = await_admission(gate, judged.ruling, std::move(particulars));
    if (const auto* refusal = std::get_if<Refusal>(&admission)) {
      explain_refusal(*refusal, judged);
      return false;
    }
    if (const auto& grant = std::get<Admitted>(admission).grant) {
      approved.add({.grant = grant, .commands = judged.ruling.hook->asked_commands});
    }
    return true;
  }

 private:
  Showing showing(Placement placement) const {
    const std::string text = with_secrets_masked(without_credentials(question_.text), Masked::command);
    return {.headline = "shell " + text,
            .details = {{"folder", question_.folder},
                        {"runs", placement == Placement::sandbox ? "in the sandbox" : "OUTSIDE the sandbox"}}};
  }

  policy::Surroundings here(std::string search_path) const {
    return {policy::real_file_system(), roots_, std::move(search_path), policy::now()};
  }

  // Also sets what is said about it.
  Placement place(const ShellRequest& request, RunOptions& options) const {
    const policy::Settings& settings = policy_.settings();
    if (request.unsandboxed && settings.enabled(Setting::shell_unsandboxed)) {
      options.greeting = "running OUTSIDE the sandbox, as approved";
      return Placement::requested;
    }
    if (request.unsandboxed) say_on_stderr("--unsandboxed is ignored, since `shell.unsandboxed` is off");
    if (!settings.enabled(Setting::sandbox_enabled)) {
      options.greeting = "running OUTSIDE the sandbox, since `sandbox.enabled` is off";
      return Placement::disabled;
    }
    return try_exclusion(options) ? Placement::excluded : Placement::sandbox;
  }

  bool try_exclusion(RunOptions& options) const {
    const char* const own_path = std::getenv("PATH");
    const std::string search_path = own_path != nullptr ? own_path : "";
    const PlantTest could_be_planted = [this](const std::string& path) { return preflight_.could_be_planted(path); };
    Exclusion exclusion = exclusion_of(policy_, question_, here(search_path), could_be_planted);
    if (exclusion.applies && !options.variables.empty()) exclusion = {.obstacle = "--env sets a variable"};
    if (exclusion.applies) {
      options.variables["PATH"] = without_plantable_folders(search_path, could_be_planted);
      if (!options.gate.quiet) options.greeting = "running OUTSIDE the sandbox, since `shell.excluded` covers it";
    } else if (!exclusion.obstacle.empty() && !options.gate.quiet) {
      options.greeting = "`shell.excluded` does not take this text out of the sandbox: " + exclusion.obstacle;
    }
    return exclusion.applies;
  }

  const policy::Policy& policy_;
  const policy::Roots& roots_;
  Preflight preflight_;
  policy::shell::Question question_;
  Placement placement_;
};

}  // namespace

std::string search_path_in(const sandbox::Invocation& invocation) {
  constexpr std::string_view prefix = "PATH=";
  for (const std::string& variable : invocation.environment) {
    if (variable.starts_with(prefix)) return variable.substr(prefix.size());
  }
  return {};
}

std::string violations_block(const std::string& summary) {
  if (summary.empty()) return {};
  std::string block = "\n<sandbox_violations>\n";
  for (const char c : summary) {
    switch (c) {
      case '<': block += "&lt;"; break;
      case '>': block += "&gt;"; break;
      case '&': block += "&amp;"; break;
      default: block += c;
    }
  }
  return block + "</sandbox_violations>\n";
}

int run_shell_text(const policy::Places& places, const policy::Loaded& loaded, const ShellRequest& request,
                   RunOptions options) {
  sandbox::close_standard_input();
  const ShellTool tool(places, loaded, request, options);
  options.command = bash_command(request.text);
  options.confine = tool.is_confined() ? Confine::yes : Confine::no;
  options.tty = sandbox::TtyChoice::no;
  options.limits.signals_cancel = true;
  // Through a terminal's descriptor the text could read keys after all, so it gets a pipe.
  if (!options.limits.output_bytes && (::isatty(STDOUT_FILENO) == 1 || ::isatty(STDERR_FILENO) == 1)) {
    options.limits.output_bytes = std::numeric_limits<std::uint64_t>::max();
  }
  options.admit_command = std::bind_front(&ShellTool::admit, &tool);
  options.frame_refused_hosts = violations_block;
  return run_confined(places, loaded, std::move(options));
}

}  // namespace postern::gateway
