// `postern mcp`: a run whose commands and file calls come from a client on standard input and output.
#pragma once

#include <string>

#include "gateway/run/run.h"

namespace postern::gateway::mcp {

// Returns the exit status once the client has finished, or throws. If the environment ends first, the next request
// starts a new run. Call it on the main thread, before any other exists.
int serve(const policy::Places& places, policy::Loaded loaded, RunOptions options, const std::string& version);

}  // namespace postern::gateway::mcp
