#include "cli/hub.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>

#include "cli/commands.h"
#include "grammar/text/text.h"

namespace postern::cli {

int become_hub(char** argv) {
  std::error_code unknown;
  std::string program = std::filesystem::read_symlink("/proc/self/exe", unknown).replace_filename("postern-hub");
  argv[1] = program.data();
  if (!unknown) ::execv(argv[1], argv + 1);
  const char* const cause = std::strerror(errno);
  fmt::print(stderr, "postern: cannot run {}: {}\n  The hub is a second program. Install it beside this one.\n",
             grammar::printable(program), cause);
  return exit_status::bad_input;
}

// Only for the list of commands.
void add_hub(Command& postern) { postern.subcommand("hub", "Serve and operate a hub for many gates"); }

}  // namespace postern::cli
