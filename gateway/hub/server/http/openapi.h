#pragma once

#include <nlohmann/json_fwd.hpp>

#include "gateway/hub/server/http/router.h"

namespace postern::gateway::hub {

// The routes, in OpenAPI 3.1.
nlohmann::json describe_api(const std::vector<Route>& routes);

}  // namespace postern::gateway::hub
