// The flags of the commands that start a run, `run` and `mcp`, and all that those do before it starts.
#pragma once

#include <string>
#include <vector>

#include "cli/backend_flags.h"
#include "cli/credential_flags.h"
#include "cli/gate_flags.h"
#include "cli/policy_flags.h"
#include "gateway/run/run.h"

namespace postern::cli {

struct RunSetup {
  policy::Places places;
  policy::Loaded loaded;
  gateway::RunOptions options;  // Without a command.
};

class RunSetupFlags {
 public:
  RunSetupFlags() = default;
  explicit RunSetupFlags(gateway::Local local) : backend_(local) {}

  void add_to(Command& command);

  // Finds whose run it is, loads the policy, and takes its credentials out of the environment. Call it before any other
  // thread exists. `shown_command` is for a person who must confirm the run.
  RunSetup prepare(const std::string& default_agent, const std::vector<std::string>& shown_command) const;

 private:
  PolicyFlags policy_;
  BackendFlags backend_;
  GateFlags gate_;
  CredentialFlags credentials_;
  std::vector<std::string> variables_;
  std::vector<std::string> published_;
  bool observe_ = false;
};

}  // namespace postern::cli
