#include "gateway/hub/protocol/confirmation.h"

#include <fmt/core.h>

#include "audit/encoding/encoding.h"

namespace postern::gateway::hub {
namespace {

constexpr std::string_view first_line = "postern confirmation 1\n";

}  // namespace

std::string sign_confirmation(const Confirmation& confirmation, const audit::SigningKey& hub) {
  const std::string text =
      fmt::format("{}id {}\ngate {}\nuid {}\nperson {}\nuntil {}\n", first_line, confirmation.id, confirmation.gate,
                  confirmation.uid, confirmation.person, policy::time_text(confirmation.until));
  return fmt::format("{}signature {}\n", text, audit::to_base64(hub.sign(text)));
}

std::optional<Confirmation> open_confirmation(std::string_view signed_text, const audit::VerifierKey& hub) {
  if (!signed_text.starts_with(first_line)) return std::nullopt;
  std::string_view rest = signed_text.substr(first_line.size());
  const auto take = [&](std::string_view name) { return audit::take_value(rest, name).value_or(""); };
  const std::string_view id = take("id");
  const std::optional<std::uint64_t> gate = audit::from_decimal(take("gate"));
  const std::optional<std::uint64_t> uid = audit::from_decimal(take("uid"));
  const std::string_view person = take("person");
  const std::string_view until = take("until");
  const std::string_view text = signed_text.substr(0, signed_text.size() - rest.size());
  const std::optional<std::string> signature = audit::from_base64(take("signature"));
  if (!gate || !uid || !signature || !rest.empty() || !hub.verifies(text, *signature)) return std::nullopt;
  return Confirmation{std::string(id), static_cast<std::int64_t>(*gate), static_cast<std::uint32_t>(*uid),
                      std::string(person), policy::parse_time(until)};
}

}  // namespace postern::gateway::hub
