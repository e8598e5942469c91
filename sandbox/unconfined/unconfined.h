// A command with no wall around it. It still has a stage, and so its own process group, a terminal and signals, and
// what it leaves behind is killed. Nothing keeps it from killing the stage first.
#pragma once

#include <memory>

#include "sandbox/backend.h"

namespace postern::sandbox {

// The gate's port is a free one on the host's loopback. There is no listener for execs if the kernel refuses one.
std::unique_ptr<Backend> make_unconfined(const Site& site);

// As become_stage_if_asked.
void become_unconfined_stage_if_asked(int argc, char** argv);

}  // namespace postern::sandbox
