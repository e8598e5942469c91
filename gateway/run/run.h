// `postern run`: a command in a sandbox, with the gate as its only way out and the log as its witness.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gateway/approvals/approved_text.h"
#include "gateway/gate/gate.h"
#include "gateway/proxy/proxy.h"
#include "gateway/proxy/publisher.h"
#include "gateway/run/enclosure.h"
#include "sandbox/environment.h"
#include "sandbox/terminal/attendant.h"

namespace postern::gateway {

// A run whose wall stands and whose start is on record. Its command has not started.
struct StandingRun {
  Gate& gate;
  Enclosure& enclosure;
  ApprovedText& texts;
  const sandbox::Invocation& invocation;
  const policy::Roots& roots;  // As they are named inside.
};

struct RunOptions {
  std::vector<std::string> command;
  sandbox::Variables variables;
  sandbox::TtyChoice tty = sandbox::TtyChoice::automatic;
  GateOptions gate;
  ProxyOptions proxy;
  std::vector<PublishedPort> published;
  std::string greeting;  // Said just before the command starts.
  BackendChoice backend;
  Confine confine = Confine::yes;
  sandbox::Limits limits;
  // If it is set, it stands in for the exec guard on the command itself, and explains its own refusal.
  std::function<bool(Gate&, const sandbox::Invocation&, const Enclosure&, ApprovedText&)> admit_command;
  // If it is set, it starts a job of Postern's own in the command's place, minds it, and gives the exit status.
  std::function<int(const StandingRun&)> attend;
  std::function<std::string(std::string)> frame_refused_hosts = [](std::string summary) { return summary; };
};

// Returns the command's exit status, or throws. The command starts only once the whole wall stands and the start
// record is on disk. Call it on the main thread, before any other exists.
int run_confined(const policy::Places& places, const policy::Loaded& loaded, RunOptions options);

}  // namespace postern::gateway
