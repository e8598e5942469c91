#include "gateway/hub/server/people/rate_limit.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "gateway/hub/server/http/message.h"

namespace postern::gateway::hub {

void spend_attempt(Database& database, const RateLimit& limit, std::string_view subject) {
  const Rows rows = database.query(
      "INSERT INTO attempts AS old VALUES ($1, $2, 1, now() + make_interval(secs => $3)) "
      "ON CONFLICT (name, subject) DO UPDATE SET "
      "  count = CASE WHEN old.expires_at > now() THEN old.count + 1 ELSE 1 END, "
      "  expires_at = CASE WHEN old.expires_at > now() THEN old.expires_at ELSE excluded.expires_at END "
      "RETURNING count, ceil(extract(epoch FROM expires_at - now()))::bigint",
      {limit.name, subject, limit.window.count()});
  if (rows.at(0).number(0) <= limit.attempts) return;
  const std::chrono::seconds wait(rows.at(0).number(1));
  throw HttpError(429, fmt::format("too many {}; try again in {}", limit.name, policy::duration_text(wait)));
}

std::string network_of(const std::string& address) {
  in6_addr parsed{};
  if (inet_pton(AF_INET6, address.c_str(), &parsed) != 1 || IN6_IS_ADDR_V4MAPPED(&parsed)) return address;
  return audit::to_hex({reinterpret_cast<const char*>(parsed.s6_addr), 8}) + "/64";
}

}  // namespace postern::gateway::hub
