#include "cli/gate_flags.h"

#include <stdexcept>

#include "gateway/hub/client/starter.h"

namespace postern::cli {

void GateFlags::add_to(Command& command) {
  command.option("--agent", "NAME", agent_, "The name that records and `when agent = ...` conditions see")
      .option("--map", "HOST=URL", maps_, "Send a host to a local upstream; may be repeated")
      .option("--hold", "DURATION", hold_, "How long an action waits for approval before it is told to try again")
      .option("--as", "NAME", requester_.name, "Sign the start as this approver, who then cannot approve its requests")
      .option("--key", "FILE", requester_.key_file, "The SSH key for --as; by default, from ~/.ssh or ssh-agent")
      .flag("-q,--quiet", quiet_, "Print only approvals, denials and errors");
}

gateway::RequesterClaim GateFlags::requester(const policy::Places& places,
                                             const std::vector<std::string>& command) const {
  return gateway::hub::with_starter(requester_, places, command);
}

gateway::GateOptions GateFlags::gate_options(const std::string& default_agent, gateway::Wall wall,
                                             gateway::RequesterClaim requester) const {
  gateway::GateOptions options{.agent = agent_.value_or(default_agent),
                               .announces_refusals = wall == gateway::Wall::proxy_only,
                               .quiet = quiet_};
  options.requester = std::move(requester);
  if (hold_) options.hold = policy::parse_duration(with_unit(*hold_, "s"));
  options.require_usable = [wall, has_maps = !maps_.empty()](const policy::Policy& policy) {
    gateway::require_enforceable(policy, wall);
    if (has_maps && policy.settings().fully_sealed()) {
      throw std::runtime_error("the policy sets `sealed = true`, which refuses --map");
    }
  };
  return options;
}

gateway::ProxyOptions GateFlags::proxy_options() const { return {.map = gateway::HostMap::parse(maps_)}; }

}  // namespace postern::cli
