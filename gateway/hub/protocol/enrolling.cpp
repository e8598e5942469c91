#include "gateway/hub/protocol/enrolling.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/tree/hash.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/net/url.h"

namespace postern::gateway::hub {
namespace {

constexpr std::string_view token_version = "postern1";
constexpr std::size_t part_bytes = 16;

std::string keys_digest(const audit::VerifierKey& hub, const audit::VerifierKey& witness) {
  const audit::Hash digest = audit::Sha256().add(hub.text()).add("\n").add(witness.text()).finish();
  return audit::to_hex(digest.view().substr(0, part_bytes));
}

}  // namespace

std::string parse_hub_url(std::string_view text) {
  const policy::Url url = policy::Url::parse(text);
  if (url.path != "/" || url.query) {
    throw grammar::BadValue("a hub's URL has no path", "write one such as https://hub.example.com");
  }
  const bool is_plain = url.scheme == policy::Scheme::http;
  if (is_plain && !url.endpoint.host.is_loopback()) {
    throw grammar::BadValue("a hub on another machine is reached only over TLS", "begin its URL with https://");
  }
  return fmt::format("{}://{}", is_plain ? "http" : "https", url.authority());
}

std::string new_token(const audit::VerifierKey& hub, const audit::VerifierKey& witness) {
  return fmt::format("{}-{}-{}", token_version, audit::to_hex(audit::random_bytes(part_bytes)),
                     keys_digest(hub, witness));
}

bool is_token(std::string_view text) {
  const std::vector<std::string_view> parts = grammar::split(text, "-");
  const auto is_part = [](std::string_view part) { return audit::from_hex(part).value_or("").size() == part_bytes; };
  return parts.size() == 3 && parts[0] == token_version && is_part(parts[1]) && is_part(parts[2]);
}

bool token_names(std::string_view token, const audit::VerifierKey& hub, const audit::VerifierKey& witness) {
  return token.ends_with("-" + keys_digest(hub, witness));
}

bool is_gate_name(std::string_view text) {
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("._-@:/").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !text.empty() && text.size() <= 100 && std::ranges::all_of(text, fits);
}

}  // namespace postern::gateway::hub
