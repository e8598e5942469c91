#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"
#include "cli/hub.h"
#include "sandbox/bubblewrap/stage.h"
#include "sandbox/container/stage.h"
#include "sandbox/microvm/guest/init.h"
#include "sandbox/steward/steward.h"
#include "sandbox/unconfined/unconfined.h"

namespace {

namespace cli = postern::cli;

// It runs ahead of the static initialisers, whose parser tables the stage would wait for and never use. glibc gives
// such a function the arguments of `main`.
[[gnu::constructor(101)]] void dispatch_stage(int argc, char** argv) {
  postern::sandbox::become_stage_if_asked(argc, argv);
  postern::sandbox::become_unconfined_stage_if_asked(argc, argv);
  postern::sandbox::container::become_stage_if_asked(argc, argv);
  postern::sandbox::microvm::become_init_if_asked(argc, argv);
  postern::sandbox::become_steward_if_asked(argc, argv);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "hub") return cli::become_hub(argv);
  cli::Command postern("postern", "Runs a command behind one policy, and keeps evidence of every decision.",
                       POSTERN_VERSION);
  postern.footer(
      "Examples:\n"
      "  postern init\n"
      "  postern run -- bash\n"
      "  postern audit list");
  postern.offers({
      {"run", cli::add_run},       {"doctor", cli::add_doctor},   {"proxy", cli::add_proxy},
      {"tunnel", cli::add_tunnel}, {"pending", cli::add_pending}, {"approve", cli::add_approve},
      {"deny", cli::add_deny},     {"hook", cli::add_hook},       {"init", cli::add_init},
      {"trust", cli::add_trust},   {"check", cli::add_check},     {"show", cli::add_show},
      {"diff", cli::add_diff},     {"import", cli::add_import},   {"lint", cli::add_lint},
      {"fmt", cli::add_fmt},       {"test", cli::add_test},       {"lsp", cli::add_lsp},
      {"learn", cli::add_learn},   {"audit", cli::add_audit},     {"mcp", cli::add_mcp},
      {"login", cli::add_login},   {"logout", cli::add_logout},   {"hub", cli::add_hub},
  });
  return postern.run(std::vector<std::string>(argv + 1, argv + argc));
}
