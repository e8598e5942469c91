#pragma once

namespace postern::cli {

// Becomes the program `postern-hub` beside this one, whose libraries no other command should wait for. It takes the
// arguments of `main`, and returns an exit status only if that fails.
int become_hub(char** argv);

}  // namespace postern::cli
