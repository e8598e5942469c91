// The web page. Its files, from assets/, are compiled in; it gets all of its data from the API.
#pragma once

#include "gateway/hub/server/http/router.h"

namespace postern::gateway::hub {

void add_page_routes(Router& router);

}  // namespace postern::gateway::hub
