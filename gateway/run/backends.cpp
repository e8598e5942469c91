#include "gateway/run/backends.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/ir/setting.h"
#include "sandbox/bubblewrap/backend.h"
#include "sandbox/container/backend.h"
#include "sandbox/microvm/backend.h"
#include "sandbox/unconfined/unconfined.h"

namespace postern::gateway {
namespace {

using grammar::BadValue;
using policy::Setting;

struct Entry {
  std::string_view name;
  Wall wall;
  std::unique_ptr<sandbox::Backend> (*make)(const sandbox::Site&);
  std::string_view flags;  // Those that it honours.
};

constexpr auto registry = std::to_array<Entry>({
    {"container", Wall::container, sandbox::make_container, "--image --container --user --cpus --memory --tools"},
    {"local", Wall::local, sandbox::make_unconfined, ""},
    {"microvm", Wall::microvm, sandbox::make_microvm, "--user --cpus --memory --tools"},
    {"sandbox", Wall::sandbox, sandbox::make_sandbox, ""},
});

const Entry& entry_of(std::string_view name, Local local = Local::offered) {
  std::vector<std::string_view> names;
  for (const Entry& entry : registry) {
    if (entry.wall == Wall::local && local == Local::refused) continue;
    if (entry.name == name) return entry;
    names.push_back(entry.name);
  }
  throw BadValue(fmt::format("there is no backend named `{}`", name), grammar::suggest(name, names));
}

void require_honoured(const Entry& entry, const sandbox::BackendOptions& options) {
  const auto given = std::to_array<std::pair<std::string_view, bool>>({{"--image", options.image.has_value()},
                                                                       {"--container", options.container.has_value()},
                                                                       {"--user", options.user.has_value()},
                                                                       {"--cpus", options.cpus.has_value()},
                                                                       {"--memory", options.memory_mib.has_value()},
                                                                       {"--tools", options.tools.has_value()}});
  for (const auto& [flag, is_given] : given) {
    if (!is_given) continue;
    if (entry.flags.find(flag) == std::string_view::npos) {
      throw BadValue(fmt::format("{} does not go with the backend `{}`", flag, entry.name),
                     "leave it out, or name a backend that has it with --backend");
    }
    if (options.container && flag != "--container" && flag != "--user") {
      throw BadValue(fmt::format("{} does not go with --container, which takes a container as it is", flag));
    }
  }
}

void require_at_least(const BackendChoice& choice, const std::string& least, const std::string& why) {
  if (choice.wall() == Wall::running_container) {
    throw BadValue(why + ", which refuses --container: no wall would enforce the file rules", "use --image");
  }
  if (choice.wall() == Wall::local || !is_at_least_as_tight(Setting::backend, choice.name, least)) {
    throw BadValue(fmt::format("{}, which refuses the backend `{}`", why, choice.name), "leave --backend out");
  }
}

// A flag is the user's word, so it overrides the user's own setting, but not one from above.
void require_permitted(const BackendChoice& choice, const policy::Policy& policy) {
  if (const auto& imposed = policy.parts().imposed_backend) {
    const auto& [name, origin] = *imposed;
    require_at_least(choice, name, fmt::format("{}:{} sets `backend = {}`", origin.file, origin.line, name));
  }
  if (policy.settings().fully_sealed()) {
    require_at_least(choice, policy.settings().text(Setting::backend), "the policy sets `sealed = true`");
  }
}

}  // namespace

Wall BackendChoice::wall() const { return options.container ? Wall::running_container : entry_of(name).wall; }

std::unique_ptr<sandbox::Backend> BackendChoice::make(const sandbox::Site& site) const {
  return entry_of(name).make(site);
}

BackendChoice choose_backend(const std::optional<std::string>& named, sandbox::BackendOptions options, Local local,
                             const policy::Policy& policy) {
  const policy::Settings& settings = policy.settings();
  const bool implies_container = (options.image || options.container) && settings.has_default(Setting::backend);
  const Entry& entry =
      entry_of(named.value_or(implies_container ? "container" : settings.text(Setting::backend)), local);
  require_honoured(entry, options);
  BackendChoice choice{std::string(entry.name), std::move(options)};
  require_permitted(choice, policy);
  return choice;
}

}  // namespace postern::gateway
