#include <chrono>
#include <string>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/approval/passkey_signature.h"
#include "audit/encoding/encoding.h"
#include "gateway/hub/server/people/keys.h"
#include "gateway/hub/server/people/rate_limit.h"
#include "gateway/hub/server/people/roster.h"
#include "gateway/hub/server/people/routes.h"
#include "gateway/hub/server/people/secrets.h"
#include "gateway/hub/server/people/sessions.h"

namespace postern::gateway::hub {
namespace {

using Json = nlohmann::json;

// For each address, which a whole office may share. A sign-in takes two.
constexpr RateLimit sign_in_limit{"attempts to sign in", 100, std::chrono::minutes(5)};
constexpr RateLimit join_limit{"attempts to join", 100, std::chrono::minutes(5)};

constexpr std::string_view sign_in_purpose = "sign-in";

// Its first line keeps a sign-in from passing for an approval.
std::string sign_in_text(std::string_view challenge) {
  return fmt::format("postern sign-in 1\nchallenge {}\n", challenge);
}

void admit_stranger(const Request& request, Hub& hub, const RateLimit& limit) {
  refuse_other_origins(request, hub);
  spend_attempt(hub.database, limit, network_of(request.peer));
}

Response challenge_to_join(const Request& request, Hub& hub) {
  admit_stranger(request, hub, join_limit);
  const std::string token = request.json().at("invitation").get<std::string>();
  const Invitee invitee = find_invitee(*hub.database.connect(), token);
  Json answer = begin_passkey(hub, invitee.handle);
  answer["role"] = role_name(invitee.role);
  return json_response(answer);
}

Response accept_invitation(const Request& request, Hub& hub) {
  admit_stranger(request, hub, join_limit);
  const Json body = request.json();
  const std::string token = body.at("invitation").get<std::string>();
  const Invitee invitee = find_invitee(*hub.database.connect(), token);
  const NewPasskey passkey = finish_passkey(hub, invitee.handle, body.at("passkey"));
  return start_session(request, hub, join(hub, token, invitee.handle, passkey));
}

Response challenge_to_sign_in(const Request& request, Hub& hub) {
  admit_stranger(request, hub, sign_in_limit);
  const std::string challenge = issue_challenge(hub.database, sign_in_purpose);
  return json_response({{"challenge", challenge}, {"text", sign_in_text(challenge)}, {"site", site_of(hub.url)}});
}

bool was_signed_at(std::string_view signature, std::string_view origin) {
  const auto parts = audit::PasskeySignature::parse(signature);
  const auto client = parts ? audit::ClientData::parse(parts->client_data) : std::nullopt;
  return client && client->origin == origin;
}

Response sign_in(const Request& request, Hub& hub) {
  admit_stranger(request, hub, sign_in_limit);
  const Json body = request.json();
  const std::string challenge = body.at("challenge").get<std::string>();
  const std::string signature = body.at("signature").get<std::string>();
  const std::string passkey = audit::from_base64(body.at("passkey").get<std::string>()).value_or("");
  take_challenge(hub.database, sign_in_purpose, challenge);

  const auto key = hub.database.query_one("SELECT id, key FROM person_keys WHERE passkey_id = $1", {Bytes{passkey}});
  const auto counter = key ? verify_passkey(key->text(1), signature, sign_in_text(challenge)) : std::nullopt;
  if (!counter || !was_signed_at(signature, hub.url)) {
    throw HttpError(403,
                    "this hub does not accept that passkey; use another, or ask an administrator for an invitation");
  }
  advance_counter(*hub.database.connect(), key->number(0), *counter);
  return start_session(request, hub, key->number(0));
}

Response show_session(const Request& request, Hub& hub) {
  const auto session = find_session(request, hub);
  if (!session) throw HttpError(401, "the session has ended; sign in again");
  return json_response({{"handle", session->handle},
                        {"role", role_name(session->role)},
                        {"csrf", session->csrf},
                        {"recent", session->is_recent},
                        {"site", site_of(hub.url)},
                        {"passkeys", passkey_ids(hub.database, session->handle)}});
}

void forget_expired(Hub& hub) {
  hub.database.execute("DELETE FROM challenges WHERE expires_at < now()");
  hub.database.execute("DELETE FROM attempts WHERE expires_at < now()");
  hub.database.execute("DELETE FROM sessions WHERE expires_at < now()");
  hub.database.execute("DELETE FROM invitations WHERE expires_at < now()");
}

}  // namespace

void add_sign_in_routes(Router& router) {
  router.find_people_with(signed_in_person);
  router.every(std::chrono::minutes(1), forget_expired);

  router.add("POST", "/api/v1/join/challenge", Access::anyone, small_body, "Look at an invitation", challenge_to_join)
      .takes({{"invitation", "The token that ends the link"}})
      .gives({{"handle", "Who is invited"},
              {"role", "As what"},
              {"site", "WebAuthn's relying party id"},
              {"challenge", "In base64"},
              {"user_id", "In base64"},
              {"algorithms", "COSE's numbers"},
              {"passkeys", "The ids to exclude, in base64"}});
  router.add("POST", "/api/v1/join", Access::anyone, small_body, "Accept an invitation, and sign in", accept_invitation)
      .takes({{"invitation", "The token that ends the link"},
              {"passkey", "Its algorithm, and its authenticator_data and client_data in base64"}});
  router.add("POST", "/api/v1/session/challenge", Access::anyone, small_body, "Begin to sign in", challenge_to_sign_in)
      .gives({{"challenge", "It works once, within five minutes"},
              {"text", "What the passkey signs"},
              {"site", "WebAuthn's relying party id"}});
  router.add("POST", "/api/v1/session", Access::anyone, small_body, "Sign in, and get the session's cookie", sign_in)
      .takes({{"challenge", "As it was given"}, {"passkey", "Its id, in base64"}, {"signature", "Over the text"}});
  router.add("GET", "/api/v1/session", Access::person, no_body, "Say who is signed in", show_session)
      .gives({{"handle", "The person's name"},
              {"role", "administrator, approver or auditor"},
              {"csrf", "For the X-Postern-CSRF header of each request that is not a GET"},
              {"recent", "Whether the sign-in is recent enough to change people and keys"},
              {"site", "WebAuthn's relying party id"},
              {"passkeys", "Their ids, in base64"}});
  router.add("DELETE", "/api/v1/session", Access::person, no_body, "Sign out", end_session);
}

}  // namespace postern::gateway::hub
