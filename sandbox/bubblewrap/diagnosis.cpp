#include "sandbox/bubblewrap/diagnosis.h"

#include <algorithm>
#include <fstream>

#include <fmt/core.h>

#include "grammar/text/text.h"

namespace postern::sandbox {
namespace {

bool switch_is(const std::string& name, int value) {
  int found = 0;
  return std::ifstream("/proc/sys/" + name) >> found && found == value;
}

bool mentions(std::string_view output, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return output.find(phrase) != output.npos; });
}

// AppArmor lets the namespace be made, and then denies every privilege in it.
bool is_powerless(std::string_view output) { return mentions(output, {"setting up uid map", "RTM_NEWADDR"}); }

std::string on_one_line(std::string_view output) {
  constexpr std::size_t most = 1000;
  std::string joined;
  for (const std::string_view line : grammar::split(output.substr(0, most), "\n")) {
    joined += (joined.empty() ? "" : "; ") + grammar::printable(line);
  }
  return joined.empty() ? "bubblewrap ended without a word" : joined;
}

std::string apparmor_cure(std::string_view program) {
  return fmt::format(
      "as root, put these two lines in /etc/apparmor.d/bwrap, then run `apparmor_parser -r /etc/apparmor.d/bwrap`:\n"
      "  abi <abi/4.0>,\n"
      "  profile bwrap {} flags=(unconfined) {{ userns, }}",
      program);
}

std::string namespace_cure(const NamespaceSwitches& switches) {
  if (switches.none_allowed) return "as root, run `sysctl -w user.max_user_namespaces=15000`";
  if (switches.unprivileged_clone_off) return "as root, run `sysctl -w kernel.unprivileged_userns_clone=1`";
  return "a container must allow user namespaces (Docker: `--security-opt "
         "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`)";
}

}  // namespace

NamespaceSwitches NamespaceSwitches::of_this_machine() {
  return {.apparmor_restricts = switch_is("kernel/apparmor_restrict_unprivileged_userns", 1),
          .unprivileged_clone_off = switch_is("kernel/unprivileged_userns_clone", 0),
          .none_allowed = switch_is("user/max_user_namespaces", 0)};
}

Obstacle obstacle_in(std::string_view output) {
  if (is_powerless(output) || mentions(output, {"new namespace"})) return Obstacle::namespaces;
  return mentions(output, {"mount proc", "max_user_namespaces"}) ? Obstacle::proc : Obstacle::none_known;
}

bool lost_a_mount(const CannotStart& failure) { return mentions(failure.what(), {"Unable to apply mount flags"}); }

CannotStart diagnose(std::string_view program, std::string_view output, const NamespaceSwitches& switches) {
  const std::string said = on_one_line(output);
  if (is_powerless(output) && switches.apparmor_restricts) {
    return {fmt::format("AppArmor restricts user namespaces on this machine ({})", said), apparmor_cure(program)};
  }
  if (obstacle_in(output) == Obstacle::namespaces) {
    return {fmt::format("user namespaces are not available ({})", said), namespace_cure(switches)};
  }
  if (obstacle_in(output) == Obstacle::proc) {
    return {fmt::format("a new /proc cannot be mounted ({})", said),
            "a container must not mask parts of /proc (Docker: `--security-opt systempaths=unconfined`); "
            "or `set sandbox.weaker_nesting = true`, which shows the command the host's /proc"};
  }
  return {said, "see whether bubblewrap works at all: `bwrap --unshare-all --ro-bind / / --proc /proc true`"};
}

}  // namespace postern::sandbox
