#include <string>
#include <vector>

#include "cli/hub/commands.h"

int main(int argc, char** argv) {
  namespace cli = postern::cli;
  cli::Command hub("postern hub", "One policy, one approval inbox and one evidence archive for many gates.",
                   POSTERN_VERSION);
  hub.footer("Example: postern hub serve --database postgresql:///postern --listen 127.0.0.1:8400");
  cli::add_hub_serve(hub);
  cli::add_hub_publish(hub);
  cli::add_hub_token(hub);
  cli::add_hub_gates(hub);
  cli::add_hub_revoke(hub);
  cli::add_hub_invite(hub);
  cli::add_hub_remove(hub);
  cli::add_hub_alarms(hub);
  return hub.run(std::vector<std::string>(argv + 1, argv + argc));
}
