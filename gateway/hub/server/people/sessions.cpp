#include "gateway/hub/server/people/sessions.h"

#include <chrono>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "gateway/hub/server/http/headers.h"
#include "gateway/hub/server/people/roster.h"
#include "gateway/hub/server/people/secrets.h"

namespace postern::gateway::hub {
namespace {

constexpr std::chrono::seconds session_length = std::chrono::hours(12);
constexpr std::chrono::seconds recent = std::chrono::minutes(10);

bool has_tls(const Hub& hub) { return hub.url.starts_with("https:"); }

// With the prefix, browsers let no sibling domain plant the cookie.
std::string_view cookie_name(const Hub& hub) { return has_tls(hub) ? "__Host-postern_session" : "postern_session"; }

std::string_view token_of(const Request& request, const Hub& hub) { return cookie_in(request.head, cookie_name(hub)); }

std::string csrf_of(std::string_view token) { return audit::to_hex(secret_digest(fmt::format("csrf {}", token))); }

Response with_cookie(const Hub& hub, std::string_view token, std::chrono::seconds life) {
  Response response = json_response(nlohmann::json::object());
  response.headers.push_back(
      {"Set-Cookie", fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_name(hub), token,
                                 life.count(), has_tls(hub) ? "; Secure" : "")});
  return response;
}

void forget_session(const Request& request, Hub& hub) {
  const std::string digest = secret_digest(token_of(request, hub));
  hub.database.execute("DELETE FROM sessions WHERE token_digest = $1", {Bytes{digest}});
}

}  // namespace

std::optional<Session> find_session(const Request& request, Hub& hub) {
  const std::string_view token = token_of(request, hub);
  if (token.empty()) return std::nullopt;
  const std::string digest = secret_digest(token);
  const auto row = hub.database.query_one(
      "SELECT handle, role, started_at > now() - make_interval(secs => $2) "
      "FROM sessions JOIN person_keys ON id = key_id JOIN people USING (handle) "
      "WHERE token_digest = $1 AND expires_at > now() AND removed_at IS NULL",
      {Bytes{digest}, recent.count()});
  if (!row) return std::nullopt;

  Session session{row->text(0), parse_role(row->text(1)), csrf_of(token), row->boolean(2)};
  if (request.head.method != "GET" && request.head.method != "HEAD") {
    refuse_other_origins(request, hub);
    const std::string* given = request.head.find("x-postern-csrf");
    // The time that it takes to compare digests says nothing about the token.
    if (given == nullptr || secret_digest(*given) != secret_digest(session.csrf)) {
      throw HttpError(403, "the request lacks this session's CSRF token; load the page again");
    }
  }
  return session;
}

std::optional<Person> signed_in_person(const Request& request, Hub& hub) {
  const auto session = find_session(request, hub);
  if (!session) return std::nullopt;
  if (session->role != Role::administrator) return Person{session->handle, {session->role}};
  return Person{session->handle, {Role::administrator, Role::approver, Role::auditor}};
}

void refuse_other_origins(const Request& request, const Hub& hub) {
  const std::string* origin = request.head.find("origin");
  if (origin != nullptr && *origin != hub.url) {
    throw HttpError(403, fmt::format("this hub takes requests only from its own page; open it at {}", hub.url));
  }
}

void require_recent_sign_in(const Request& request, Hub& hub) {
  const auto session = find_session(request, hub);
  if (!session || !session->is_recent) {
    throw HttpError(
        403, fmt::format("this needs a sign-in within the last {}; sign in again", policy::duration_text(recent)));
  }
}

Response start_session(const Request& request, Hub& hub, std::int64_t key_id) {
  forget_session(request, hub);
  const std::string token = new_secret();
  const std::string digest = secret_digest(token);
  hub.database.execute(
      "INSERT INTO sessions (token_digest, key_id, expires_at) VALUES ($1, $2, now() + make_interval(secs => $3))",
      {Bytes{digest}, key_id, session_length.count()});
  return with_cookie(hub, token, session_length);
}

Response end_session(const Request& request, Hub& hub) {
  forget_session(request, hub);
  return with_cookie(hub, "", std::chrono::seconds(0));
}

}  // namespace postern::gateway::hub
