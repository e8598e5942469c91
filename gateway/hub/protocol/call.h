// How a gate signs a request and its hub signs the answer. Both cover the whole call, which has a random part, so an
// answer fits no other request, and no later one.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "audit/note/key.h"
#include "policy/ir/time.h"

namespace postern::gateway::hub {

inline constexpr std::chrono::minutes max_clock_difference{5};
inline constexpr std::string_view answer_signature_header = "postern-signature";

// A request's Authorization header: `Postern-Gate-1 GATE TIME NONCE SIGNATURE`.
struct GateCredentials {
  std::int64_t gate = 0;  // 0 while it enrols.
  policy::Time time;
  std::string nonce;
  std::string signature;

  static std::optional<GateCredentials> parse(std::string_view header);
  std::string header() const;
};

// What the gate signs.
std::string request_text(const audit::VerifierKey& hub, const GateCredentials& credentials, std::string_view method,
                         std::string_view target, std::string_view body);
// What the hub signs. `request` is the text above.
std::string answer_text(std::string_view request, int status, std::string_view body);

}  // namespace postern::gateway::hub
