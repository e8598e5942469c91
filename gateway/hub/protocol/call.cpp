#include "gateway/hub/protocol/call.h"

#include <vector>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/tree/hash.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

constexpr std::string_view scheme = "Postern-Gate-1";
constexpr std::uint64_t max_number = std::uint64_t{1} << 53;

std::string digest(std::string_view bytes) { return audit::Sha256().add(bytes).finish().hex(); }

}  // namespace

std::optional<GateCredentials> GateCredentials::parse(std::string_view header) {
  const std::vector<std::string_view> words = grammar::split(header, " ");
  if (words.size() != 5 || words[0] != scheme) return std::nullopt;
  const std::optional<std::uint64_t> gate = audit::from_decimal(words[1]);
  const std::optional<std::uint64_t> time = audit::from_decimal(words[2]);
  const std::optional<std::string> nonce = audit::from_hex(words[3]);
  const std::optional<std::string> signature = audit::from_base64(words[4]);
  if (!gate || !time || !nonce || !signature || *gate > max_number || *time > max_number) return std::nullopt;
  return GateCredentials{static_cast<std::int64_t>(*gate), policy::Time(std::chrono::seconds(*time)), *nonce,
                         *signature};
}

std::string GateCredentials::header() const {
  return fmt::format("{} {} {} {} {}", scheme, gate, time.time_since_epoch().count(), audit::to_hex(nonce),
                     audit::to_base64(signature));
}

std::string request_text(const audit::VerifierKey& hub, const GateCredentials& credentials, std::string_view method,
                         std::string_view target, std::string_view body) {
  return fmt::format("postern gate request 1\n{}\n{}\n{}\n{}\n{}\n{}\n{}\n", hub.text(), credentials.gate,
                     credentials.time.time_since_epoch().count(), audit::to_hex(credentials.nonce), method, target,
                     digest(body));
}

std::string answer_text(std::string_view request, int status, std::string_view body) {
  return fmt::format("postern hub answer 1\n{}\n{}\n{}\n", digest(request), status, digest(body));
}

}  // namespace postern::gateway::hub
