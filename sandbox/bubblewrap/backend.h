// The backend `sandbox`: the host's own files and programs, behind namespaces that bubblewrap makes.
#pragma once

#include <memory>

#include "policy/ir/settings.h"
#include "sandbox/backend.h"
#include "sandbox/bubblewrap/diagnosis.h"
#include "sandbox/bubblewrap/options.h"
#include "sandbox/bubblewrap/program.h"

namespace postern::sandbox {

// No sandbox can start on this machine, whatever the workspace, and `sandbox.required` is off.
class NoSandboxHere : public CannotStart {
 public:
  explicit NoSandboxHere(const CannotStart& cause) : CannotStart(cause) {}
};

std::unique_ptr<Backend> make_sandbox(const Site& site);

// The one that `sandbox.bwrap` names, or else the first on PATH that can be trusted. Throws CannotStart.
BubblewrapProgram find_bubblewrap(const Site& site);

StageOptions stage_options(const policy::Settings& settings);

}  // namespace postern::sandbox
