// The hub's side of a call that a gate has signed.
#pragma once

#include <optional>
#include <string>

#include "gateway/hub/protocol/call.h"
#include "gateway/hub/server/http/message.h"
#include "gateway/hub/server/hub.h"

namespace postern::gateway::hub {

class GateCall {
 public:
  // Nothing unless the request claims to come from a gate.
  static std::optional<GateCall> of(const Request& request, const HubKeys& keys);

  // Both throw HttpError: 401 unless the key signed this request just now, and 403 for a gate that is shut out.
  void require_signed_by(const audit::VerifierKey& key) const;
  CallingGate identify(Database& database) const;

  void sign(Response& response, const HubKeys& keys) const;

 private:
  GateCall(GateCredentials credentials, std::string text)
      : credentials_(std::move(credentials)), text_(std::move(text)) {}

  GateCredentials credentials_;
  std::string text_;
};

}  // namespace postern::gateway::hub
