#include "gateway/hub/server/gates/registry.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/tree/hash.h"
#include "gateway/hub/protocol/enrolling.h"
#include "gateway/hub/server/db/nullable.h"
#include "gateway/hub/server/people/secrets.h"

namespace postern::gateway::hub {
namespace {

using nlohmann::json;

constexpr std::size_t gates_per_page = 1000;

void require_name(const std::optional<std::string>& name, std::string_view what) {
  if (name && !is_gate_name(*name)) {
    throw HttpError(400, fmt::format("{} has 1 to 100 letters, digits and `._-@:/`, and nothing else", what));
  }
}

// The answer to its first try may have been lost.
bool is_repeat(Connection& connection, std::int64_t gate, const audit::VerifierKey& key) {
  return !connection.query("SELECT 1 FROM gates WHERE id = $1 AND log_key = $2 AND left_at IS NULL", {gate, key.text()})
              .empty();
}

}  // namespace

json make_token(Hub& hub, const TokenTerms& terms) {
  require_name(terms.name, "a gate's name");
  require_name(terms.owner, "an owner's name");
  if (terms.life.count() <= 0 || terms.life > max_token_life) {
    throw HttpError(400, fmt::format("a token lasts from a second to {} days", max_token_life.count()));
  }
  const std::string token = new_token(hub.keys.signing.verifier(), hub.keys.witness.verifier());
  const policy::Time expires = policy::now() + terms.life;
  hub.database.execute("INSERT INTO gate_tokens (digest, name, owner, made_by, expires_at) VALUES ($1, $2, $3, $4, $5)",
                       {Bytes{secret_digest(token)}, terms.name, terms.owner, terms.made_by, expires});
  return {{"token", token}, {"expires", policy::time_text(expires)}};
}

CallingGate enrol(Hub& hub, const std::string& token, const std::string& name, const audit::VerifierKey& key) {
  require_name(name, "a gate's name");
  const std::string digest = secret_digest(token);
  CallingGate gate{.key = key};
  hub.database.transaction([&](Connection& connection) {
    const std::optional<Row> terms = connection.query_one(
        "SELECT name, owner, used_by FROM gate_tokens WHERE digest = $1 AND expires_at > now() FOR UPDATE",
        {Bytes{digest}});
    if (!terms || (!terms->is_null(2) && !is_repeat(connection, terms->number(2), key))) {
      throw HttpError(403, "this token is unknown, used or expired; ask an administrator for a new one");
    }
    gate.name = terms->optional_text(0).value_or(name);
    gate.owner = terms->optional_text(1);
    const std::optional<Row> row = connection.query_one(
        "INSERT INTO gates (name, log_key, owner) VALUES ($1, $2, $3) ON CONFLICT (log_key) DO UPDATE "
        "SET name = $1, owner = $3, left_at = NULL, last_seen = now() WHERE gates.revoked_at IS NULL RETURNING id",
        {gate.name, key.text(), gate.owner});
    if (!row) throw HttpError(403, "this gate's key is revoked; make a new one with `postern audit key --rotate`");
    gate.id = row->number(0);
    // An earlier token of this gate must not pass for a repeat, and bring its terms back.
    connection.execute("DELETE FROM gate_tokens WHERE used_by = $1 AND digest <> $2", {gate.id, Bytes{digest}});
    connection.execute("UPDATE gate_tokens SET used_by = $1 WHERE digest = $2", {gate.id, Bytes{digest}});
  });
  return gate;
}

void revoke(Hub& hub, std::int64_t gate, const std::string& by) {
  const std::uint64_t changed = hub.database.execute(
      "UPDATE gates SET revoked_at = coalesce(revoked_at, now()), revoked_by = coalesce(revoked_by, $2) WHERE id = $1",
      {gate, by});
  if (changed == 0) throw HttpError(404, fmt::format("there is no gate {}", gate));
}

json list_gates(Hub& hub, std::int64_t after) {
  const Rows rows = hub.database.query(
      "SELECT id, name, owner, log_key, enrolled_at, last_seen, serial, left_at, revoked_at, revoked_by FROM gates "
      "WHERE id > $1 ORDER BY id LIMIT $2",
      {after, gates_per_page});
  json gates = json::array();
  for (const Row& row : rows) {
    gates.push_back({{"id", row.number(0)},
                     {"name", row.text(1)},
                     {"owner", text_or_null(row, 2)},
                     {"key", row.text(3)},
                     {"enrolled", time_or_null(row, 4)},
                     {"last_seen", time_or_null(row, 5)},
                     {"serial", number_or_null(row, 6)},
                     {"left", time_or_null(row, 7)},
                     {"revoked", time_or_null(row, 8)},
                     {"revoked_by", text_or_null(row, 9)}});
  }
  return {{"gates", std::move(gates)}, {"next", rows.size() == gates_per_page ? json(rows.back().number(0)) : json()}};
}

}  // namespace postern::gateway::hub
