#include "gateway/hub/server/people/secrets.h"

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/tree/hash.h"
#include "gateway/hub/server/http/message.h"

namespace postern::gateway::hub {

std::string new_secret() { return audit::to_hex(audit::random_bytes(32)); }

std::string secret_digest(std::string_view secret) { return std::string(audit::Sha256().add(secret).finish().view()); }

std::string issue_challenge(Database& database, std::string_view purpose) {
  std::string challenge = new_secret();
  database.execute("INSERT INTO challenges VALUES ($1, $2, now() + interval '5 minutes')", {Bytes{challenge}, purpose});
  return challenge;
}

void take_challenge(Database& database, std::string_view purpose, std::string_view challenge) {
  const auto taken =
      database.execute("DELETE FROM challenges WHERE challenge = $1 AND purpose = $2 AND expires_at > now()",
                       {Bytes{challenge}, purpose});
  if (taken == 0) throw HttpError(403, "that took too long, or was sent twice; try again");
}

}  // namespace postern::gateway::hub
