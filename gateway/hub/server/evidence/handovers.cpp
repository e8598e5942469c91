// A gate that has changed its log's key can no longer sign with the one that the hub has bound. Its handovers bear that
// key's signature, so they need no other.
#include <optional>
#include <string>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/note/key_chain.h"
#include "gateway/hub/protocol/upload.h"
#include "gateway/hub/server/evidence/routes.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

audit::VerifierKey latest_key(std::string_view handovers, const audit::VerifierKey& bound) try {
  return audit::KeyChain(handovers, bound).current();
} catch (const std::runtime_error& error) {
  throw HttpError(400, fmt::format("a handover is not valid: {}", grammar::printable(error.what())));
}

// Who does not know a gate's key gets the same answer whether or not there is such a gate.
Response take_handovers(const Request& request, Hub& hub) {
  const std::int64_t gate = request.path_number("gate");
  const std::optional<Row> row =
      hub.database.query_one("SELECT log_key FROM gates WHERE id = $1 AND revoked_at IS NULL", {gate});
  // Only a chain that names the bound key is worth the cost of checking.
  const std::size_t from_bound = row ? request.body.find(fmt::format("\n{}\n", row->text(0))) : std::string::npos;
  if (from_bound != std::string::npos) {
    const audit::VerifierKey bound = audit::VerifierKey::parse(row->text(0));
    hub.database.execute(
        "UPDATE gates SET log_key = $3 WHERE id = $1 AND log_key = $2"
        " AND NOT EXISTS (SELECT FROM gates WHERE log_key = $3)",
        {gate, bound.text(), latest_key(request.body, bound).text()});
  }
  return json_response(nlohmann::json::object());
}

}  // namespace

void add_handover_routes(Router& router) {
  router.add("POST", fmt::format("{}/{{gate}}", handover_path), Access::anyone, max_handovers_bytes,
             "Bind a gate to its log's new key. The body is the log's signed handovers", take_handovers);
}

}  // namespace postern::gateway::hub
