#pragma once

#include "gateway/hub/server/http/router.h"

namespace postern::gateway::hub {

// A gate asks who answers for a Linux user's runs, and a person confirms.
void add_confirmation_routes(Router& router);

}  // namespace postern::gateway::hub
