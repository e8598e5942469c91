// Who is signed in, by the cookie that a sign-in set.
//
// A request that changes something must also have the session's CSRF token in a header, which only the hub's own page
// can read, and must not name another origin.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gateway/hub/server/http/message.h"
#include "gateway/hub/server/hub.h"

namespace postern::gateway::hub {

struct Session {
  std::string handle;
  Role role = Role::auditor;
  std::string csrf;
  bool is_recent = false;
};

// Nothing for a stranger. Throws HttpError 403 for a request that another site may have forged.
std::optional<Session> find_session(const Request& request, Hub& hub);
// The same, as the router wants it. An administrator has all three roles.
std::optional<Person> signed_in_person(const Request& request, Hub& hub);

// For the routes that come before there is a session.
void refuse_other_origins(const Request& request, const Hub& hub);
// For whatever would let a stolen cookie outlast its session: new keys, and changes of people.
void require_recent_sign_in(const Request& request, Hub& hub);

// Each ends the request's own session, if it has one, and returns the answer that sets the cookie.
Response start_session(const Request& request, Hub& hub, std::int64_t key_id);
Response end_session(const Request& request, Hub& hub);

}  // namespace postern::gateway::hub
