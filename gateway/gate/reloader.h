// Keeps the rulebook in step with the policy's files. Whatever is wrong with a change, the old policy stays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gateway/gate/file_watch.h"
#include "gateway/gate/gate.h"

namespace postern::gateway {

std::shared_ptr<const NamedPolicy> name_policy(std::shared_ptr<const policy::Policy> ir);

class Reloader {
 public:
  // Each change that may only tighten adds a policy to every decision.
  static constexpr std::size_t max_policies_in_force = 32;

  // `options` must outlive it.
  Reloader(policy::Places places, const policy::Loaded& loaded, std::shared_ptr<const NamedPolicy> named,
           const GateOptions& options);

  // A change that was complete before this call is in the result. It may be called from any thread.
  std::shared_ptr<const Rulebook> current();

 private:
  void reload();
  std::optional<policy::Loaded> load_at_rest();
  void require_complete(const policy::Loaded& loaded) const;
  void adopt(const policy::Loaded& loaded);
  void hold_to_hub_rules();
  void keep_old_policy(const std::string& why);

  const policy::Places places_;
  const GateOptions& options_;
  const std::shared_ptr<const policy::Policy> first_policy_;

  std::mutex mutex_;
  std::shared_ptr<const Rulebook> rulebook_;
  std::vector<std::filesystem::path> files_;  // Those of the policy in force.
  policy::ProjectTrust project_;
  std::vector<std::filesystem::path> watched_;  // Also those of the last load, even if it failed.
  FileWatch watch_;
  bool must_load_;  // The watch may be newer than what was loaded.
  std::string complaint_;
  std::uint64_t hub_serial_;  // Of the rule set in force, or 0.
};

}  // namespace postern::gateway
