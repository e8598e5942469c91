// The exec guard: each program that is about to start in the sandbox goes through the gate.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gateway/approvals/approved_text.h"
#include "gateway/gate/gate.h"
#include "gateway/gate/tally.h"
#include "gateway/guard/git_note.h"
#include "sandbox/exec/source.h"

namespace postern::gateway {

struct GuardOptions {
  bool first_is_admitted = false;             // The gate has already ruled on the command itself.
  std::optional<std::uint64_t> pipe_to_user;  // The inode of a pipe that Postern copies to its standard error.
  LockedGitConfig locked_git_config;
  ApprovedText* approved_text = nullptr;
};

// It works on threads of its own from the moment that it is made. Once it is destroyed, no program can start.
class ExecGuard {
 public:
  // A refusal is explained on its caller's standard error. Where the user may not see that, it also goes to `unseen`.
  ExecGuard(Gate& gate, sandbox::ExecListener listener, policy::Roots roots, RefusalTally& unseen,
            GuardOptions options = {});
  ExecGuard(Gate& gate, std::shared_ptr<sandbox::ExecSource> source, policy::Roots roots, RefusalTally& unseen,
            GuardOptions options = {});
  ~ExecGuard();
  ExecGuard(const ExecGuard&) = delete;
  ExecGuard& operator=(const ExecGuard&) = delete;

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace postern::gateway
