#include "gateway/hub/server/people/roster.h"

#include <fmt/core.h>

#include "gateway/hub/server/people/keys.h"
#include "gateway/hub/server/people/secrets.h"
#include "gateway/hub/server/rules/rule_store.h"

namespace postern::gateway::hub {
namespace {

constexpr std::size_t max_handle_length = 64;

// Lower-case ASCII, so that no name can pass for another.
void check_handle(std::string_view handle) {
  const bool is_plain = handle.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string_view::npos;
  if (handle.empty() || handle.size() > max_handle_length || !is_plain || handle.front() < 'a') {
    throw HttpError(400,
                    fmt::format("a name starts with a small letter, and has at most {} small letters, digits, dots, "
                                "dashes and underscores",
                                max_handle_length));
  }
}

void lock_people(Connection& connection) { connection.execute("LOCK TABLE people IN SHARE ROW EXCLUSIVE MODE"); }

// Those who cannot approve are listed with no keys, so that a `by` clause that names them still compiles.
void list_approvers(Connection& connection, RuleSet& rules) {
  rules.approvers.clear();
  const Rows rows = connection.query(
      "SELECT people.handle, key FROM people "
      "LEFT JOIN person_keys ON person_keys.handle = people.handle AND role <> 'auditor' ORDER BY id");
  for (const Row& row : rows) {
    auto& keys = rules.approvers[row.text(0)];
    if (!row.is_null(1)) keys.push_back(row.text(1));
  }
}

}  // namespace

Role parse_role(std::string_view name) {
  for (const Role role : {Role::administrator, Role::approver, Role::auditor}) {
    if (name == role_name(role)) return role;
  }
  throw HttpError(400, "a role is administrator, approver or auditor");
}

void change_people(Hub& hub, const std::string& issuer, const std::function<void(Connection&)>& change) {
  hub.database.transaction([&](Connection& connection) {
    lock_people(connection);
    change(connection);
    issue_rule_set(connection, hub.keys, issuer, [&](RuleSet& rules) { list_approvers(connection, rules); });
  });
}

Invitation invite(Hub& hub, const Invitee& invitee, const std::optional<std::string>& inviter) {
  check_handle(invitee.handle);
  if (hub.url.empty()) throw HttpError(409, "the hub has no address yet; start `postern hub serve` first");
  const std::string token = new_secret();
  // After the `#`, the token reaches no proxy's log.
  Invitation invitation{.link = fmt::format("{}/#/join/{}", hub.url, token), .expires = {}};
  hub.database.transaction([&](Connection& connection) {
    lock_people(connection);
    const auto belongs = [&](const std::string& handle) {
      return connection.query_one("SELECT role FROM people WHERE handle = $1 AND removed_at IS NULL", {handle});
    };
    if (inviter && !belongs(*inviter)) throw HttpError(403, "you have been removed from this hub");
    if (belongs(invitee.handle)) {
      throw HttpError(409,
                      fmt::format("{} has joined already; for a new role or after a lost passkey, remove them first",
                                  invitee.handle));
    }
    connection.execute("DELETE FROM invitations WHERE handle = $1", {invitee.handle});
    const std::string digest = secret_digest(token);
    const Rows made = connection.query(
        "INSERT INTO invitations VALUES ($1, $2, $3, $4, now() + interval '3 days') RETURNING expires_at",
        {invitee.handle, role_name(invitee.role), Bytes{digest}, inviter});
    invitation.expires = made.at(0).time(0);
  });
  return invitation;
}

void withdraw_invitation(Database& database, std::string_view handle) {
  if (database.execute("DELETE FROM invitations WHERE handle = $1", {handle}) == 0) {
    throw HttpError(404, "nobody of that name is invited");
  }
}

Invitee find_invitee(Connection& connection, std::string_view token) {
  const std::string digest = secret_digest(token);
  const auto row = connection.query_one(
      "SELECT handle, role FROM invitations WHERE token_digest = $1 AND expires_at > now()", {Bytes{digest}});
  if (!row) throw HttpError(404, "this invitation is unknown, used or expired; ask an administrator for a new one");
  return {row->text(0), parse_role(row->text(1))};
}

std::int64_t join(Hub& hub, std::string_view token, const std::string& handle, const NewPasskey& passkey) {
  std::int64_t id = 0;
  change_people(hub, handle, [&](Connection& connection) {
    const Invitee invitee = find_invitee(connection, token);
    connection.execute("DELETE FROM invitations WHERE handle = $1", {invitee.handle});
    connection.execute(
        "INSERT INTO people (handle, role) VALUES ($1, $2) "
        "ON CONFLICT (handle) DO UPDATE SET role = $2, joined_at = now(), removed_at = NULL",
        {invitee.handle, role_name(invitee.role)});
    id = add_passkey(connection, invitee.handle, passkey);
  });
  return id;
}

void remove_person(Hub& hub, const std::string& handle, const std::string& remover) {
  check_handle(handle);
  change_people(hub, remover, [&](Connection& connection) {
    if (connection.execute("UPDATE people SET removed_at = now() WHERE handle = $1 AND removed_at IS NULL", {handle}) ==
        0) {
      throw HttpError(404, fmt::format("this hub has nobody named {}", handle));
    }
    connection.execute("DELETE FROM person_keys WHERE handle = $1", {handle});
    connection.execute("DELETE FROM invitations WHERE invited_by = $1", {handle});
    connection.execute("DELETE FROM gate_tokens WHERE made_by = $1 AND used_by IS NULL", {handle});
  });
}

bool has_administrator(Database& database) {
  return database.query_one("SELECT handle FROM people WHERE role = 'administrator' AND removed_at IS NULL")
      .has_value();
}

}  // namespace postern::gateway::hub
