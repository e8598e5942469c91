#include "cli/policy_flags.h"

#include <cstdio>
#include <stdexcept>

#include <fmt/core.h>

#include "cli/colour.h"
#include "gateway/hub/client/sync.h"

namespace postern::cli {
namespace {

void print_first_warnings(const grammar::Diagnostics& diagnostics) {
  constexpr std::size_t most = 5;
  const std::vector<grammar::Diagnostic> all = diagnostics.sorted();
  for (std::size_t i = 0; i < std::min(all.size(), most); ++i) print_diagnostics(render(all[i]));
  if (all.size() > most) fmt::print(stderr, "... and {} more, which `postern show` lists\n", all.size() - most);
}

}  // namespace

void PolicyFlags::add_to(Command& command) {
  command.option("--policy,--rules", "FILE", files_, "A policy file, in place of the user's own. May be repeated")
      .option("--workspace", "DIR", workspace_, "The folder that the command works in (default: this one)");
}

policy::Places PolicyFlags::places(const std::string& default_workspace) const {
  policy::Places places = policy::find_places(workspace_.value_or(default_workspace), {files_.begin(), files_.end()});
  places.hub = gateway::hub::open_rule_source(places.state);
  if (places.hub && !files_.empty()) {
    throw std::runtime_error(
        "this gate takes its rules from a hub, so --policy is refused\n"
        "Have the rules published there, or run `postern logout`.");
  }
  return places;
}

std::vector<std::string> PolicyFlags::words() const {
  std::vector<std::string> words;
  for (const std::string& file : files_) words.insert(words.end(), {"--policy", std::filesystem::absolute(file)});
  if (workspace_) words.insert(words.end(), {"--workspace", std::filesystem::absolute(*workspace_)});
  return words;
}

policy::Loaded report(policy::Loaded loaded, Warnings warnings) {
  if (!loaded.policy || warnings == Warnings::shown) print_diagnostics(render(loaded.diagnostics));
  if (!loaded.policy) throw std::runtime_error("the policy has errors, so nothing was done");
  if (warnings == Warnings::few) print_first_warnings(loaded.diagnostics);
  return loaded;
}

policy::Loaded load_policy(const policy::Places& places, Warnings warnings) {
  return report(policy::load(places), warnings);
}

}  // namespace postern::cli
