#pragma once

#include <optional>
#include <string>

#include "gateway/evidence/records.h"

namespace postern::gateway {

// `--as` and `--key`.
struct RequesterClaim {
  std::optional<std::string> name;
  std::optional<std::string> key_file;
  std::optional<Requester> confirmed;  // On a gate of a hub, if the person is known before the gate is made.
};

// Who starts this run. It may prompt for a passphrase. Throws if the claim cannot be signed, or if the policy has a
// `by` on requests or programs and nobody can be named.
Requester identify_requester(const NamedPolicy& policy, const std::string& run, const RequesterClaim& claim);

}  // namespace postern::gateway
