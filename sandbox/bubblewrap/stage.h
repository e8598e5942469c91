// The stage is Postern's own binary as process 1 of the sandbox. It hands the gate a listening socket, starts the
// command when told to, and stays to pass signals in and the command's fate out. When it ends, the kernel kills
// everything else inside; and it ends when the gate does.
#pragma once

#include "sandbox/os/channel.h"

namespace postern::sandbox {

// Takes the gate's options, loads the filters and hands over the listeners, of which no copy stays inside. Returns the
// channel on which the gate asks for sockets.
Channel lock_down(const Channel& gate);

// All of the stage's work. Its last act kills every other process of its PID namespace.
void serve_as_first_process(const Channel& gate);

// If these are the stage's arguments, runs it and never returns. It needs no static initialiser to have run.
void become_stage_if_asked(int argc, char** argv);

// Whether process 1 is a stage. It is for messages: nothing may be allowed on its word.
bool is_inside_sandbox();

}  // namespace postern::sandbox
