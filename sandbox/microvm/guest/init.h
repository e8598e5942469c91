// Postern's own binary is the guest's process 1. It builds the system, starts a stage as the sandbox has one, and then
// stands between that and the gate.
#pragma once

namespace postern::sandbox::microvm {

inline constexpr const char* init_flag = "--microvm-init";

// If these are the init's arguments, runs it and never returns. It needs no static initialiser to have run.
void become_init_if_asked(int argc, char** argv);

}  // namespace postern::sandbox::microvm
