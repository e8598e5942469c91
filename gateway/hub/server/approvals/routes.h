#pragma once

#include "gateway/hub/server/http/router.h"

namespace postern::gateway::hub {

// Runs bring their requests and fetch the answers.
void add_request_routes(Router& router);
// Approvers read and answer them.
void add_inbox_routes(Router& router);

}  // namespace postern::gateway::hub
