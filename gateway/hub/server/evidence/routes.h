// The evidence archive's routes: what gates send, and what auditors read.
#pragma once

#include "gateway/hub/server/http/router.h"

namespace postern::gateway::hub {

void add_upload_routes(Router& router);
void add_policy_routes(Router& router);
void add_handover_routes(Router& router);
void add_search_routes(Router& router);
void add_export_routes(Router& router);
void add_alarm_routes(Router& router);

inline void add_evidence_routes(Router& router) {
  add_upload_routes(router);
  add_policy_routes(router);
  add_handover_routes(router);
  add_search_routes(router);
  add_export_routes(router);
  add_alarm_routes(router);
}

}  // namespace postern::gateway::hub
