// `postern run -c`: an agent's shell tool. The text is placed, judged and recorded, and only then given to bash.
#pragma once

#include <string>

#include "gateway/run/run.h"

namespace postern::gateway {

struct ShellRequest {
  std::string text;
  bool unsandboxed = false;
};

// As run_confined. The command, the terminal and the confinement in `options` are chosen here.
int run_shell_text(const policy::Places& places, const policy::Loaded& loaded, const ShellRequest& request,
                   RunOptions options);

// The value of PATH.
std::string search_path_in(const sandbox::Invocation& invocation);
// A summary of refused hosts, marked for a model. It starts with a newline, since the command's last line may lack one.
std::string violations_block(const std::string& summary);

}  // namespace postern::gateway
