#pragma once

#include "gateway/hub/server/http/router.h"

namespace postern::gateway::hub {

void add_rule_routes(Router& router);

}  // namespace postern::gateway::hub
