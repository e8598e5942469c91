#include "gateway/hub/server/hub.h"

#include <optional>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "gateway/hub/server/db/migrate.h"
#include "gateway/hub/server/rules/rule_store.h"

namespace postern::gateway::hub {
namespace {

using audit::KeyUse;
using audit::SigningKey;

HubKeys read_or_make_keys(Connection& connection) {
  if (const std::optional<Row> row = connection.query_one("SELECT signing_key, witness_key FROM hub")) {
    return {SigningKey::parse(row->text(0)), SigningKey::parse(row->text(1), KeyUse::witness)};
  }
  const std::string name = "postern-hub/" + audit::to_hex(audit::random_bytes(8));
  HubKeys keys{SigningKey::generate(name), SigningKey::generate(name, KeyUse::witness)};
  connection.execute("INSERT INTO hub (signing_key, witness_key) VALUES ($1, $2)",
                     {keys.signing.secret_text(), keys.witness.secret_text()});
  issue_first_rule_set(connection, keys);
  return keys;
}

HubKeys set_up(Database& database) {
  std::optional<HubKeys> keys;
  database.transaction([&](Connection& connection) {
    migrate(connection);
    keys = read_or_make_keys(connection);
  });
  return *keys;
}

}  // namespace

Hub::Hub(const std::string& database_url, std::size_t max_connections)
    : database(database_url, max_connections),
      keys(set_up(database)),
      url(database.query_one("SELECT url FROM hub").value().text(0)) {}

void Hub::announce(const std::string& public_url) {
  database.execute("UPDATE hub SET url = $1", {public_url});
  url = public_url;
}

}  // namespace postern::gateway::hub
