#pragma once

#include "gateway/hub/server/http/router.h"

namespace postern::gateway::hub {

// Joining, signing in and signing out. It also tells the router how to find who is signed in.
void add_sign_in_routes(Router& router);
// People, their invitations and their keys.
void add_people_routes(Router& router);

}  // namespace postern::gateway::hub
