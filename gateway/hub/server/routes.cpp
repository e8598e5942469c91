#include "gateway/hub/server/routes.h"

#include <nlohmann/json.hpp>

#include "gateway/hub/server/approvals/routes.h"
#include "gateway/hub/server/evidence/routes.h"
#include "gateway/hub/server/gates/routes.h"
#include "gateway/hub/server/http/openapi.h"
#include "gateway/hub/server/page/page.h"
#include "gateway/hub/server/people/routes.h"
#include "gateway/hub/server/rules/routes.h"
#include "gateway/hub/server/runs/routes.h"

namespace postern::gateway::hub {
namespace {

Response health(const Request& /*request*/, Hub& hub) {
  hub.database.query("SELECT 1");
  return {.content_type = "text/plain", .body = "ok\n"};
}

void add_service_routes(Router& router) {
  router.add("GET", "/healthz", Access::anyone, no_body, "200 while this replica reaches the database, else 503",
             health);
  router.add("GET", "/metrics", Access::anyone, no_body, "Counts, for Prometheus",
             [&router](const Request& /*request*/, Hub& hub) {
               return Response{.content_type = "text/plain; version=0.0.4", .body = router.metrics().text(hub)};
             });
  router.add(
      "GET", "/api/v1/openapi.json", Access::anyone, no_body, "This description",
      [&router](const Request& /*request*/, Hub& /*hub*/) { return json_response(describe_api(router.routes())); });
}

}  // namespace

void add_all_routes(Router& router) {
  add_service_routes(router);
  add_gate_routes(router);
  add_rule_routes(router);
  add_sign_in_routes(router);
  add_people_routes(router);
  add_confirmation_routes(router);
  add_request_routes(router);
  add_inbox_routes(router);
  add_evidence_routes(router);
  add_page_routes(router);
}

}  // namespace postern::gateway::hub
