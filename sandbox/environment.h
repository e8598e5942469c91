// The variables that a confined command starts with.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace postern::sandbox {

using Variables = std::map<std::string, std::string, std::less<>>;

Variables this_process_variables();

struct EnvironmentRules {
  bool inherit = false;
  std::vector<std::string> passed;    // Names, with wildcards.
  std::vector<std::string> withheld;  // The same. These never come from the host.
  Variables given;                    // They override everything.
  std::string directory;
  std::string home;
  // A cache stays in its usual folder, and so outlives the run, if the policy lets the command write there.
  std::function<bool(const std::string&)> is_writable;
  bool loopback_through_gate = false;
  // Set for an unconfined command, which has no private /tmp for caches: the gate's port on the host.
  std::optional<std::uint16_t> host_port;
  // Set in a guest: what stands in for the host's variables, of which only `passed` and the terminal's type come in.
  std::optional<Variables> guest;
  std::optional<std::uint16_t> guest_port;
};

// Each is NAME=VALUE, sorted by name.
std::vector<std::string> command_environment(const Variables& host, const EnvironmentRules& rules);

}  // namespace postern::sandbox
