#include <chrono>
#include <string>

#include <nlohmann/json.hpp>

#include "gateway/hub/server/db/nullable.h"
#include "gateway/hub/server/people/keys.h"
#include "gateway/hub/server/people/rate_limit.h"
#include "gateway/hub/server/people/roster.h"
#include "gateway/hub/server/people/routes.h"
#include "gateway/hub/server/people/sessions.h"

namespace postern::gateway::hub {
namespace {

using Json = nlohmann::json;

// For each person. A change of keys sends a rule set to every gate.
constexpr RateLimit key_limit{"changes of keys", 60, std::chrono::hours(1)};

Response done() { return json_response(Json::object()); }

Response list_people(const Request& /*request*/, Hub& hub) {
  Json people = Json::array();
  for (const Row& row :
       hub.database.query("SELECT handle, role, joined_at, count(passkey_id), count(id) - count(passkey_id) "
                          "FROM people LEFT JOIN person_keys USING (handle) WHERE removed_at IS NULL "
                          "GROUP BY people.handle ORDER BY handle")) {
    people.push_back({{"handle", row.text(0)},
                      {"role", row.text(1)},
                      {"joined", policy::time_text(row.time(2))},
                      {"passkeys", row.number(3)},
                      {"ssh_keys", row.number(4)}});
  }
  Json invitations = Json::array();
  for (const Row& row : hub.database.query(
           "SELECT handle, role, invited_by, expires_at FROM invitations WHERE expires_at > now() ORDER BY handle")) {
    invitations.push_back({{"handle", row.text(0)},
                           {"role", row.text(1)},
                           {"invited_by", text_or_null(row, 2)},
                           {"expires", policy::time_text(row.time(3))}});
  }
  return json_response({{"people", people}, {"invitations", invitations}});
}

Response invite_person(const Request& request, Hub& hub) {
  require_recent_sign_in(request, hub);
  const Json body = request.json();
  const Role role = parse_role(body.at("role").get<std::string>());
  const Invitation invitation = invite(hub, {body.at("handle").get<std::string>(), role}, request.person->handle);
  return json_response({{"link", invitation.link}, {"expires", policy::time_text(invitation.expires)}});
}

Response withdraw(const Request& request, Hub& hub) {
  withdraw_invitation(hub.database, request.path_values.at("handle"));
  return done();
}

Response dismiss(const Request& request, Hub& hub) {
  require_recent_sign_in(request, hub);
  const std::string& handle = request.path_values.at("handle");
  if (handle == request.person->handle) throw HttpError(409, "you cannot remove yourself; ask another administrator");
  remove_person(hub, handle, request.person->handle);
  return done();
}

Response list_keys(const Request& request, Hub& hub) {
  Json keys = Json::array();
  for (const Row& row :
       hub.database.query("SELECT id, passkey_id IS NULL, key, added_at FROM person_keys WHERE handle = $1 ORDER BY id",
                          {request.person->handle})) {
    keys.push_back({{"id", row.number(0)},
                    {"kind", row.boolean(1) ? "ssh" : "passkey"},
                    {"key", row.text(2)},
                    {"added", policy::time_text(row.time(3))}});
  }
  return json_response({{"keys", keys}});
}

// The caller's handle, if they may change their keys now.
std::string key_holder(const Request& request, Hub& hub) {
  require_recent_sign_in(request, hub);
  spend_attempt(hub.database, key_limit, request.person->handle);
  return request.person->handle;
}

Response challenge_for_passkey(const Request& request, Hub& hub) {
  return json_response(begin_passkey(hub, key_holder(request, hub)));
}

Response take_passkey(const Request& request, Hub& hub) {
  const std::string handle = key_holder(request, hub);
  const NewPasskey passkey = finish_passkey(hub, handle, request.json().at("passkey"));
  change_people(hub, handle, [&](Connection& connection) { add_passkey(connection, handle, passkey); });
  return done();
}

Response take_ssh_key(const Request& request, Hub& hub) {
  const std::string handle = key_holder(request, hub);
  const std::string line = request.json().at("key").get<std::string>();
  change_people(hub, handle, [&](Connection& connection) { add_ssh_key(connection, handle, line); });
  return done();
}

Response drop_key(const Request& request, Hub& hub) {
  const std::string handle = key_holder(request, hub);
  const std::int64_t id = request.path_number("id");
  change_people(hub, handle, [&](Connection& connection) { remove_key(connection, handle, id); });
  return done();
}

}  // namespace

void add_people_routes(Router& router) {
  router.add("GET", "/api/v1/people", Access::auditor, no_body, "List people and open invitations", list_people)
      .gives({{"people", "Each one's handle, role, joined, and how many passkeys and ssh_keys"},
              {"invitations", "Each one's handle, role, invited_by and expires"}});
  router.add("DELETE", "/api/v1/people/{handle}", Access::administrator, no_body, "Remove a person", dismiss);
  router.add("POST", "/api/v1/invitations", Access::administrator, small_body, "Invite a person", invite_person)
      .takes({{"handle", "The name that `by` clauses use"}, {"role", "administrator, approver or auditor"}})
      .gives({{"link", "It works once"}, {"expires", "A time"}});
  router.add("DELETE", "/api/v1/invitations/{handle}", Access::administrator, no_body, "Withdraw an invitation",
             withdraw);

  router.add("GET", "/api/v1/me/keys", Access::person, no_body, "List your keys", list_keys)
      .gives({{"keys", "Each one's id, kind (passkey or ssh), key and added"}});
  router.add("POST", "/api/v1/me/keys/challenge", Access::person, small_body, "Begin to add a passkey",
             challenge_for_passkey);
  router.add("POST", "/api/v1/me/keys/passkey", Access::person, small_body, "Add a passkey", take_passkey)
      .takes({{"passkey", "Its algorithm, and its authenticator_data and client_data in base64"}});
  router.add("POST", "/api/v1/me/keys/ssh", Access::approver, small_body, "Add an SSH key for approvals", take_ssh_key)
      .takes({{"key", "The line of id_ed25519.pub"}});
  router.add("DELETE", "/api/v1/me/keys/{id}", Access::person, no_body, "Remove one of your keys", drop_key);
}

}  // namespace postern::gateway::hub
