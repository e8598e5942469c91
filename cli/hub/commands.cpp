#include "cli/hub/commands.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>

#include "grammar/text/text.h"

namespace postern::cli {

void DatabaseFlag::add_to(Command& command) {
  command.option("--database", "URL", url_, "The hub's PostgreSQL database (default: $POSTERN_HUB_DATABASE)");
}

gateway::hub::Hub DatabaseFlag::open(std::size_t max_connections) const {
  const char* const variable = std::getenv("POSTERN_HUB_DATABASE");
  const std::string url = url_.value_or(variable != nullptr ? variable : "");
  if (url.empty()) {
    throw std::runtime_error(
        "say which database, as in --database postgresql://postern@db.example.com/postern\n"
        "POSTERN_HUB_DATABASE can hold it too.");
  }
  return {url, max_connections};
}

std::string operator_name() {
  std::array<char, 256> machine{};
  if (::gethostname(machine.data(), machine.size() - 1) != 0) machine = {};
  const passwd* const user = ::getpwuid(::getuid());
  return grammar::printable(fmt::format("{}@{}", user ? user->pw_name : std::to_string(::getuid()), machine.data()));
}

}  // namespace postern::cli
