#include "gateway/hub/server/gates/routes.h"

#include <nlohmann/json.hpp>

#include "gateway/hub/server/gates/registry.h"
#include "gateway/hub/server/http/gate_call.h"

namespace postern::gateway::hub {
namespace {

using nlohmann::json;

std::optional<std::string> optional_member(const json& body, const char* name) {
  if (!body.contains(name) || body.at(name).is_null()) return std::nullopt;
  const auto text = body.at(name).get<std::string>();
  return text.empty() ? std::nullopt : std::optional(text);
}

audit::VerifierKey parse_log_key(const std::string& text) try {
  if (text.size() > 400) throw std::runtime_error("it is too long");
  return audit::VerifierKey::parse(text);
} catch (const std::runtime_error& error) {
  throw HttpError(400, std::string("`key` is not a log's key: ") + error.what());
}

Response show_keys(const Request& /*request*/, Hub& hub) {
  return json_response(
      {{"key", hub.keys.signing.verifier().text()}, {"witness_key", hub.keys.witness.verifier().text()}});
}

Response enrol_gate(const Request& request, Hub& hub) {
  const std::optional<GateCall> call = GateCall::of(request, hub.keys);
  if (!call) throw HttpError(401, "a gate must sign this request; use `postern login`");
  const json body = request.json();
  const audit::VerifierKey key = parse_log_key(body.at("key"));
  call->require_signed_by(key);
  const CallingGate gate = enrol(hub, body.at("token"), body.at("name"), key);
  return json_response({{"gate", gate.id}, {"name", gate.name}, {"owner", gate.owner ? json(*gate.owner) : json()}});
}

Response leave(const Request& request, Hub& hub) {
  hub.database.execute("UPDATE gates SET left_at = now() WHERE id = $1", {request.gate->id});
  return json_response(json::object());
}

Response new_gate_token(const Request& request, Hub& hub) {
  const json body = request.json();
  return json_response(make_token(hub, {.name = optional_member(body, "name"),
                                        .owner = optional_member(body, "owner"),
                                        .made_by = request.person->handle}));
}

Response show_gates(const Request& request, Hub& hub) {
  return json_response(list_gates(hub, request.query_number("after").value_or(0)));
}

Response revoke_gate(const Request& request, Hub& hub) {
  revoke(hub, request.path_number("id"), request.person->handle);
  return json_response(json::object());
}

}  // namespace

void add_gate_routes(Router& router) {
  router.add("GET", "/api/v1/keys", Access::anyone, no_body, "The hub's public keys", show_keys)
      .gives({{"key", "Signs rule sets and answers to gates"}, {"witness_key", "Cosigns checkpoints"}});
  router.add("POST", "/api/v1/gate/login", Access::anyone, small_body, "Enrol the gate that signs this", enrol_gate)
      .takes({{"token", "A one-time token"}, {"name", "Unless the token has one"}, {"key", "The gate's log key"}})
      .gives({{"gate", "Its id"}, {"name", "Its name"}, {"owner", "Of a CI gate, or null"}});
  router.add("POST", "/api/v1/gate/logout", Access::gate, small_body, "Leave the hub", leave);
  router.add("POST", "/api/v1/tokens", Access::administrator, small_body, "Make a token for one gate", new_gate_token)
      .takes({{"name", "Optional: the gate's name"}, {"owner", "Optional: the person whom a CI gate's runs belong to"}})
      .gives({{"token", "For `postern login`; it is not shown again"}, {"expires", "A time"}});
  router.add("GET", "/api/v1/gates", Access::person, no_body, "The gates, 1,000 at a time", show_gates)
      .with_query({{"after", "The `next` of the page before"}})
      .gives({{"gates", "Each has id, name, owner, key, enrolled, last_seen, serial, left, revoked and revoked_by"},
              {"next", "Null on the last page"}});
  router.add("POST", "/api/v1/gates/{id}/revoke", Access::administrator, small_body, "Shut a gate out", revoke_gate);

  router.metrics().gauge("postern_hub_gates", "Gates that are logged in and not revoked", [](Hub& hub) {
    return hub.database.query("SELECT count(*) FROM gates WHERE left_at IS NULL AND revoked_at IS NULL")[0].number(0);
  });
  router.every(std::chrono::hours(1),
               [](Hub& hub) { hub.database.execute("DELETE FROM gate_tokens WHERE expires_at < now()"); });
}

}  // namespace postern::gateway::hub
