#pragma once

#include "gateway/hub/server/http/router.h"

namespace postern::gateway::hub {

// Everything that a hub serves. The router must not move afterwards.
void add_all_routes(Router& router);

}  // namespace postern::gateway::hub
