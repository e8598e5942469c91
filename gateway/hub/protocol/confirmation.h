// The hub's word that a person answers for the runs of one Linux user on one gate. The gate keeps it, so later runs
// start without the hub.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "audit/note/key.h"
#include "policy/ir/time.h"

namespace postern::gateway::hub {

inline constexpr int confirmations_version = 1;
inline constexpr std::string_view confirmations_target = "/api/v1/gate/confirmations";
inline constexpr std::size_t confirmation_id_bytes = 16;
inline constexpr std::chrono::minutes code_lifetime{10};
inline constexpr std::chrono::hours confirmation_lifetime{12};

struct Confirmation {
  std::string id;
  std::int64_t gate = 0;
  std::uint32_t uid = 0;
  std::string person;
  policy::Time until;
};

// The line `postern confirmation 1`, a line for each member, and a line with the hub's signature over those.
std::string sign_confirmation(const Confirmation& confirmation, const audit::SigningKey& hub);
// Nothing unless `hub` signed it.
std::optional<Confirmation> open_confirmation(std::string_view signed_text, const audit::VerifierKey& hub);

}  // namespace postern::gateway::hub
