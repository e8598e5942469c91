#include "gateway/mcp/briefing.h"

#include <utility>

#include <fmt/core.h>

#include "gateway/mcp/call.h"
#include "gateway/mcp/tools.h"
#include "gateway/shell_tool/agent_note.h"

namespace postern::gateway::mcp {
namespace {

constexpr std::size_t shown_digest_length = 12;

std::string_view place_of(Wall wall) {
  switch (wall) {
    case Wall::sandbox: return "Commands run in a sandbox.";
    case Wall::container: return "Commands run in a container.";
    case Wall::microvm: return "Commands run in a virtual machine.";
    case Wall::running_container:
      return "Commands run in a container that was already there. File rules are text checks only: they apply to each "
             "call as it is written, and not to the files that a program opens.";
    default:
      return "Commands run directly on the user's machine (`local`). There is no wall, so the rules are text checks "
             "only: each call is checked as it is written, but a program can open any file and get around the proxy. "
             "Keep to the rules all the same.";
  }
}

// The note lists only so many rules, and the digest changes with any of them.
std::string note_on(const NamedPolicy& named, const Environment& environment) {
  return fmt::format("{}(This is policy {}.)\n",
                     agent_note(*named.ir, environment.roots, policy::now(), Tools::lasting),
                     named.canonical.digest.substr(0, shown_digest_length));
}

std::string describe(const Environment& environment) {
  const std::shared_ptr<const Rulebook> rulebook = environment.gate.rulebook();
  const auto& policies = rulebook->policies();
  std::string text = fmt::format("{} One environment lasts across your calls.\n\n{}", place_of(environment.wall),
                                 note_on(*policies.back(), environment));
  if (policies.size() > 1) {
    text += "\nThat policy can only tighten the earlier ones, so this still holds too:\n\n";
    text += note_on(*policies.front(), environment);
  }
  if (environment.has_mounts &&
      policies.back()->canonical.digest != environment.gate.first_policy()->canonical.digest) {
    text += "\nEach call is checked against these rules, but the wall keeps the file rules that it began with.\n";
  }
  return text;
}

}  // namespace

std::string Briefing::tell(const Environment& environment) {
  const std::lock_guard lock(mutex_);
  told_ = describe(environment);
  return told_;
}

void Briefing::add_news(const Environment& environment, Result& result) {
  const std::lock_guard lock(mutex_);
  std::string news;
  if (std::exchange(is_environment_new_, false)) {
    news =
        "The environment had ended, and this is a new one. Files in the workspace are as they were left, but running "
        "commands and temporary files may be gone.\n";
  }
  if (const std::string now = describe(environment); now != told_) {
    news += fmt::format("{}\n{}", told_.empty() ? "This is the policy." : "The policy has changed.", now);
    told_ = now;
  }
  if (news.empty()) return;
  result.texts.push_back(fmt::format("<postern_notice>\n{}</postern_notice>", news));
  result.facts.emplace_back("notice", news);
}

void Briefing::note_new_environment() {
  const std::lock_guard lock(mutex_);
  is_environment_new_ = true;
}

Result describe_policy(Call& call, const Arguments& /*arguments*/) {
  call.admit_tool();
  const std::string text = call.environment().briefing.tell(call.environment());
  return {.texts = {text}, .facts = {{"policy", text}}};
}

}  // namespace postern::gateway::mcp
