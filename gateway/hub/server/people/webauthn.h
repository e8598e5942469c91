// What browsers send for passkeys, read and verified with libfido2.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace postern::gateway::hub {

// COSE's numbers for ES256, EdDSA and RS256, in the order of preference.
inline constexpr std::array passkey_algorithms{-7, -8, -257};

struct NewPasskey {
  std::string id;
  std::string key;  // As a rule set holds it.
  std::uint32_t counter = 0;
  std::string challenge;  // The one that it answers, which the caller must check.
};

// The host of an origin such as https://hub.example.com:8443.
std::string site_of(std::string_view origin);

// Takes {algorithm, authenticator_data, client_data}. Throws HttpError 400 unless the passkey was made on a page at
// `origin`, for a verified user. No attestation is asked for, so any make of authenticator is accepted.
NewPasskey read_new_passkey(const nlohmann::json& made, const std::string& origin);

// The authenticator's counter, if `key` signed `message` in a way that gates accept too.
std::optional<std::uint32_t> verify_passkey(std::string_view key, std::string_view signature, std::string_view message);

}  // namespace postern::gateway::hub
