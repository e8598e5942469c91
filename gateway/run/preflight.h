// What a run settles about the policy and the machine before it starts anything.
#pragma once

#include <string>

#include "gateway/proxy/host_map.h"
#include "policy/load/load.h"
#include "sandbox/backend.h"
#include "sandbox/environment.h"

namespace postern::gateway {

class Preflight {
 public:
  // `loaded` has a policy. Both arguments must outlive this. Throws sandbox::CannotStart inside another run.
  Preflight(const policy::Places& places, const policy::Loaded& loaded, const std::string& agent);

  policy::Time time() const { return time_; }
  const policy::Fields& fields() const { return fields_; }

  // Whether a repository or a command could have had a hand in what an absolute path leads to.
  bool could_be_planted(const std::string& path) const;
  // This must outlive it.
  sandbox::Site site(sandbox::BackendOptions options) const;
  // The current folder if it is in the workspace, and otherwise the workspace; by the guest's name for it, if any.
  std::string directory(const sandbox::Guest* guest = nullptr) const;
  std::vector<std::string> environment(sandbox::Variables given, const HostMap& map,
                                       std::optional<std::uint16_t> host_port, const sandbox::Guest* guest) const;

 private:
  bool may_write(const std::string& path) const;
  bool is_exposed(const std::string& path) const;

  const policy::Places& places_;
  const policy::Loaded& loaded_;
  const policy::Roots& roots_;
  const policy::Policy& policy_;
  policy::Time time_ = policy::now();
  policy::Fields fields_;
  sandbox::Variables host_ = sandbox::this_process_variables();
};

// Throws, with the cure, if the workspace is the home folder or above it.
void require_usable_workspace(const policy::Roots& roots);

}  // namespace postern::gateway
