#include "sandbox/container/misnamed.h"

#include <functional>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/decide/explain.h"

namespace postern::sandbox::container {
namespace {

using Renaming = std::function<std::optional<std::string>(std::string_view)>;

void refuse_renamed(const policy::Policy& policy, const policy::Roots& roots, const Renaming& other_name,
                    std::string_view side) {
  for (const policy::Rule& rule : policy.rules()) {
    const bool is_written = rule.layer != policy::Layer::builtin;
    if (!is_written || !policy::is_file(rule.kind) || rule.verdict == policy::Verdict::allow) continue;
    for (const policy::Pattern& pattern : rule.matcher.patterns) {
      const auto& [anchor, glob] = std::get<policy::FilePattern>(pattern);
      if (anchor == policy::Anchor::workspace) continue;
      const std::string path = std::string(roots.folder(anchor)).append(glob.fixed_prefix());
      if (other_name(path).value_or(path) == path) continue;
      throw grammar::BadValue(fmt::format("cannot enforce {}: {} is the {}'s name for a shared path",
                                          policy::cite(rule), grammar::printable(path), side),
                              "write `./PATH` for a path in the workspace");
    }
  }
}

}  // namespace

void refuse_guest_names(const policy::Policy& policy, const Guest& guest) {
  refuse_renamed(policy, guest.roots, std::bind_front(&Guest::to_host, &guest), "container");
}

void refuse_host_names(const policy::Policy& policy, const policy::Roots& host, const Guest& guest) {
  refuse_renamed(policy, host, std::bind_front(&Guest::to_guest, &guest), "host");
}

}  // namespace postern::sandbox::container
