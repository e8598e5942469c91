// Why a sandbox did not start, and what to do about it.
#pragma once

#include <string>
#include <string_view>

#include "grammar/text/diagnostic.h"

namespace postern::sandbox {

// `what` is the cause, and `help` the cure.
class CannotStart : public grammar::BadValue {
 public:
  CannotStart(const std::string& cause, std::string cure)
      : BadValue("the sandbox cannot start: " + cause, std::move(cure)) {}
};

// The kernel's switches that can keep a user from making namespaces.
struct NamespaceSwitches {
  bool apparmor_restricts = false;
  bool unprivileged_clone_off = false;
  bool none_allowed = false;

  static NamespaceSwitches of_this_machine();
};

// What keeps every sandbox from starting on a machine.
enum class Obstacle { none_known, namespaces, proc };
Obstacle obstacle_in(std::string_view output);

// Bubblewrap lists the host's mounts and then makes each read-only. It fails if one goes in between, as when a
// container ends.
bool lost_a_mount(const CannotStart& failure);

// `output` is what bubblewrap and the stage printed.
CannotStart diagnose(std::string_view program, std::string_view output, const NamespaceSwitches& switches);

}  // namespace postern::sandbox
