#pragma once

#include "gateway/hub/server/db/database.h"

namespace postern::gateway::hub {

// Applies the files of gateway/hub/server/migrations that the database lacks. It must be called in a transaction, which
// it makes any other caller wait for. Throws if a later Postern has changed the database.
void migrate(Connection& connection);

}  // namespace postern::gateway::hub
