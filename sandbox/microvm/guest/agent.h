// The guest's end of the wire. To the stage in the guest, it is the gate: it passes everything on, and decides nothing.
#pragma once

#include <sys/types.h>

#include "sandbox/confinement.h"
#include "sandbox/microvm/wire/link.h"
#include "sandbox/microvm/wire/payloads.h"

namespace postern::sandbox::microvm {

// Waits for the gate's first frame.
Setup await_setup(Link& link);

// Runs the command in `stage` for the gate, and returns once the wire has closed. The command's streams will belong to
// `user`. SIGPIPE must be blocked.
void serve_gate(Link& link, Confinement& stage, uid_t user, void (*set_clock)(const timespec&));

}  // namespace postern::sandbox::microvm
