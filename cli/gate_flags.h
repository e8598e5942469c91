// The flags of the commands that serve a gate: `run` and `proxy`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "gateway/gate/enforcement.h"
#include "gateway/gate/gate.h"
#include "gateway/proxy/proxy.h"

namespace postern::cli {

class GateFlags {
 public:
  void add_to(Command& command);

  bool quiet() const { return quiet_; }
  // Whose run it is. On a gate of a hub it may wait for a person, so it comes before the policy is loaded.
  gateway::RequesterClaim requester(const policy::Places& places, const std::vector<std::string>& command) const;
  // With these options a gate throws on a policy that `wall` cannot enforce, or that is sealed against `--map`.
  gateway::GateOptions gate_options(const std::string& default_agent, gateway::Wall wall,
                                    gateway::RequesterClaim requester) const;
  // Throws on a bad `--map`.
  gateway::ProxyOptions proxy_options() const;

 private:
  std::optional<std::string> agent_;
  std::vector<std::string> maps_;
  std::optional<std::string> hold_;
  gateway::RequesterClaim requester_;
  bool quiet_ = false;
};

}  // namespace postern::cli
