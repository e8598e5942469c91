// The steward is Postern's own binary as the one job of a lasting environment. It starts commands and does file calls
// for the gate, behind the same wall as they are. It decides nothing, and its word counts for no more than theirs.
#pragma once

namespace postern::sandbox {

// If these are the steward's arguments, runs it and never returns. It needs no static initialiser to have run.
void become_steward_if_asked(int argc, char** argv);

}  // namespace postern::sandbox
