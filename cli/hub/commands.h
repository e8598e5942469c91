// The commands of the program `postern-hub`. Each lives in the file of its name.
#pragma once

#include <optional>
#include <string>

#include "cli/arguments.h"
#include "gateway/hub/server/hub.h"

namespace postern::cli {

class DatabaseFlag {
 public:
  void add_to(Command& command);
  gateway::hub::Hub open(std::size_t max_connections = 2) const;

 private:
  std::optional<std::string> url_;
};

// Who runs this command, as USER@MACHINE, for the hub's history.
std::string operator_name();

void add_hub_serve(Command& hub);
void add_hub_publish(Command& hub);
void add_hub_token(Command& hub);
void add_hub_gates(Command& hub);
void add_hub_revoke(Command& hub);  // In gates.cpp.
void add_hub_invite(Command& hub);
void add_hub_remove(Command& hub);
void add_hub_alarms(Command& hub);

}  // namespace postern::cli
