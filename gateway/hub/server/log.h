#pragma once

#include <string>

namespace postern::gateway::hub {

// One line on stderr. What was said in the last ten seconds is not said again, so an outage cannot fill a disk.
void log_problem(const std::string& message);

}  // namespace postern::gateway::hub
