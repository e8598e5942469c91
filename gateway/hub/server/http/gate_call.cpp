#include "gateway/hub/server/http/gate_call.h"

#include <fmt/core.h>

#include "audit/encoding/encoding.h"

namespace postern::gateway::hub {
namespace {

constexpr const char* not_signed = "the hub knows no gate with this key; log in again with a new token";

}  // namespace

std::optional<GateCall> GateCall::of(const Request& request, const HubKeys& keys) {
  const std::string* const header = request.head.find("authorization");
  std::optional<GateCredentials> credentials = header != nullptr ? GateCredentials::parse(*header) : std::nullopt;
  if (!credentials) return std::nullopt;
  std::string text =
      request_text(keys.signing.verifier(), *credentials, request.head.method, request.head.target, request.body);
  return GateCall(std::move(*credentials), std::move(text));
}

void GateCall::require_signed_by(const audit::VerifierKey& key) const {
  if (!key.verifies(text_, credentials_.signature)) throw HttpError(401, not_signed);
  if (std::chrono::abs(credentials_.time - policy::now()) > max_clock_difference) {
    throw HttpError(401, fmt::format("this gate's clock is over {} minutes from the hub's, which says {}; set it right",
                                     max_clock_difference.count(), policy::time_text(policy::now())));
  }
}

CallingGate GateCall::identify(Database& database) const {
  const std::optional<Row> row = database.query_one(
      "SELECT name, log_key, owner, revoked_at, left_at FROM gates WHERE id = $1", {credentials_.gate});
  if (!row) throw HttpError(401, not_signed);
  CallingGate gate{credentials_.gate, row->text(0), audit::VerifierKey::parse(row->text(1)), row->optional_text(2)};
  require_signed_by(gate.key);
  if (!row->is_null(3)) throw HttpError(403, "an administrator has revoked this gate");
  if (!row->is_null(4)) throw HttpError(403, "this gate has logged out");
  return gate;
}

void GateCall::sign(Response& response, const HubKeys& keys) const {
  const std::string signature = keys.signing.sign(answer_text(text_, response.status, response.body));
  response.headers.push_back({std::string(answer_signature_header), audit::to_base64(signature)});
}

}  // namespace postern::gateway::hub
