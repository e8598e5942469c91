// Who belongs to the hub: invitations, joining and removal. What is refused throws HttpError.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "gateway/hub/server/http/message.h"
#include "gateway/hub/server/hub.h"
#include "gateway/hub/server/people/webauthn.h"

namespace postern::gateway::hub {

Role parse_role(std::string_view name);

// Runs `change` while nobody else changes people or keys. The same transaction issues a rule set with the approvers
// that result, so gates cannot miss a change.
void change_people(Hub& hub, const std::string& issuer, const std::function<void(Connection&)>& change);

struct Invitee {
  std::string handle;
  Role role = Role::auditor;
};

struct Invitation {
  std::string link;
  policy::Time expires;
};

// It replaces an earlier invitation of that name. `inviter` is nothing for an operator.
Invitation invite(Hub& hub, const Invitee& invitee, const std::optional<std::string>& inviter);
void withdraw_invitation(Database& database, std::string_view handle);
Invitee find_invitee(Connection& connection, std::string_view token);

// Uses the invitation up, and returns the passkey's id.
std::int64_t join(Hub& hub, std::string_view token, const std::string& handle, const NewPasskey& passkey);

// Their keys and sessions go too, and so do the invitations and the unused gates' tokens that they made.
void remove_person(Hub& hub, const std::string& handle, const std::string& remover);

bool has_administrator(Database& database);

}  // namespace postern::gateway::hub
