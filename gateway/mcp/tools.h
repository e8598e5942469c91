// Each judges its call, has the gate admit it, acts, and records the outcome. See `Call` for what they throw.
#pragma once

#include "gateway/mcp/catalogue.h"
#include "gateway/mcp/result.h"

namespace postern::gateway::mcp {

// command_tools.cpp
Result run_command(Call& call, const Arguments& arguments);
Result give_job_output(Call& call, const Arguments& arguments);
Result kill_job(Call& call, const Arguments& arguments);
Result list_jobs(Call& call, const Arguments& arguments);

// file_tools.cpp
Result read_file(Call& call, const Arguments& arguments);
Result write_file(Call& call, const Arguments& arguments);
Result stat_path(Call& call, const Arguments& arguments);
Result resolve_path(Call& call, const Arguments& arguments);

// briefing.cpp
Result describe_policy(Call& call, const Arguments& arguments);

}  // namespace postern::gateway::mcp
