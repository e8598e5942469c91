#include "gateway/hub/server/people/keys.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/approval/signed_text.h"
#include "audit/approval/ssh_signature.h"
#include "audit/encoding/encoding.h"
#include "gateway/hub/server/http/message.h"
#include "gateway/hub/server/people/secrets.h"

namespace postern::gateway::hub {
namespace {

constexpr std::int64_t max_keys_of_a_person = 10;

std::string registration_of(std::string_view handle) { return fmt::format("passkey of {}", handle); }

std::int64_t add_key(Connection& connection, std::string_view handle, std::string_view key, const Parameter& passkey_id,
                     std::uint32_t counter) {
  const auto person = connection.query_one(
      "SELECT (SELECT count(*) FROM person_keys WHERE handle = $1) FROM people WHERE handle = $1 AND removed_at IS "
      "NULL",
      {handle});
  if (!person) throw HttpError(403, fmt::format("{} has been removed from this hub", handle));
  if (person->number(0) >= max_keys_of_a_person) {
    throw HttpError(409, fmt::format("a person can have at most {} keys; remove one first", max_keys_of_a_person));
  }
  const auto added = connection.query_one(
      "INSERT INTO person_keys (handle, key, passkey_id, passkey_counter) VALUES ($1, $2, $3, $4) "
      "ON CONFLICT DO NOTHING RETURNING id",
      {handle, key, passkey_id, counter});
  if (!added) throw HttpError(409, "this key is already in use on this hub");
  return added->number(0);
}

}  // namespace

void advance_counter(Connection& connection, std::int64_t key_id, std::uint32_t counter) {
  // A passkey that is shared between devices always counts 0.
  const auto advanced = connection.execute(
      "UPDATE person_keys SET passkey_counter = $2 WHERE id = $1 AND (passkey_counter < $2 OR passkey_counter = 0)",
      {key_id, counter});
  if (advanced == 0) throw HttpError(403, "this passkey's counter went back, so it may have been copied; use another");
}

bool accept_signature(Connection& connection, std::string_view handle, std::string_view signature,
                      std::string_view message) {
  const auto ssh_key = audit::ssh_signer(signature, audit::signature_namespace, message);
  for (const Row& row : connection.query("SELECT id, key FROM person_keys WHERE handle = $1", {handle})) {
    const std::string key = row.text(1);
    const std::optional<std::uint32_t> counter = verify_passkey(key, signature, message);
    if (counter) advance_counter(connection, row.number(0), *counter);
    if (counter || key == ssh_key) return true;
  }
  return false;
}

std::vector<std::string> passkey_ids(Database& database, std::string_view handle) {
  const Rows rows =
      database.query("SELECT passkey_id FROM person_keys WHERE handle = $1 AND passkey_id IS NOT NULL", {handle});
  std::vector<std::string> ids;
  ids.reserve(rows.size());
  for (const Row& row : rows) ids.push_back(audit::to_base64(row.bytes(0)));
  return ids;
}

nlohmann::json begin_passkey(Hub& hub, const std::string& handle) {
  // With the same id, a device puts a returning person's new passkey in place of their dead one. Another hub on the
  // same host must not get that id.
  const std::string user_id = secret_digest(fmt::format("{} {}", hub.keys.signing.verifier().text(), handle));
  return {{"handle", handle},
          {"site", site_of(hub.url)},
          {"challenge", audit::to_base64(issue_challenge(hub.database, registration_of(handle)))},
          {"user_id", audit::to_base64(user_id)},
          {"algorithms", passkey_algorithms},
          {"passkeys", passkey_ids(hub.database, handle)}};
}

NewPasskey finish_passkey(Hub& hub, const std::string& handle, const nlohmann::json& made) {
  NewPasskey passkey = read_new_passkey(made, hub.url);
  take_challenge(hub.database, registration_of(handle), passkey.challenge);
  return passkey;
}

std::int64_t add_passkey(Connection& connection, std::string_view handle, const NewPasskey& passkey) {
  return add_key(connection, handle, passkey.key, Bytes{passkey.id}, passkey.counter);
}

std::int64_t add_ssh_key(Connection& connection, std::string_view handle, std::string_view line) {
  const auto key = audit::ssh_public_key(line);
  if (!key) throw HttpError(400, "this is not an SSH Ed25519 public key; give the line of id_ed25519.pub");
  return add_key(connection, handle, *key, std::nullopt, 0);
}

void remove_key(Connection& connection, std::string_view handle, std::int64_t id) {
  if (connection.execute("DELETE FROM person_keys WHERE handle = $1 AND id = $2", {handle, id}) == 0) {
    throw HttpError(404, "you have no such key");
  }
  if (!connection.query_one("SELECT id FROM person_keys WHERE handle = $1 AND passkey_id IS NOT NULL", {handle})) {
    throw HttpError(409, "this is your last passkey; add another first");
  }
}

}  // namespace postern::gateway::hub
