#include "gateway/hub/protocol/rule_set.h"

#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/encoding/encoding.h"

namespace postern::gateway::hub {
namespace {

constexpr std::string_view first_line = "postern rule set 1\n";

}  // namespace

std::string sign_rule_set(const RuleSet& rules, const audit::SigningKey& hub) {
  const nlohmann::json members{{"serial", rules.serial},      {"issued", policy::time_text(rules.issued)},
                               {"issuer", rules.issuer},      {"entry", rules.entry},
                               {"files", rules.files},        {"four_eyes", rules.four_eyes},
                               {"approvers", rules.approvers}};
  const std::string text = fmt::format("{}{}\n", first_line, members.dump());
  std::string whole = fmt::format("{}{}\n", text, audit::to_base64(hub.sign(text)));
  if (whole.size() > max_rule_set_bytes) {
    throw std::runtime_error(fmt::format("the rule set is over the limit of {} MiB", max_rule_set_bytes >> 20));
  }
  return whole;
}

RuleSet open_rule_set(std::string_view signed_text, const audit::VerifierKey& hub) {
  if (!signed_text.starts_with(first_line)) throw std::runtime_error("it is not a rule set that this Postern reads");
  std::string_view rest = signed_text.substr(first_line.size());
  const std::optional<std::string_view> line = audit::take_until(rest, '\n');
  const std::string_view text = signed_text.substr(0, signed_text.size() - rest.size());
  const std::optional<std::string> signature = audit::from_base64(audit::take_until(rest, '\n').value_or(""));
  if (!line || !rest.empty() || !signature || !hub.verifies(text, *signature)) {
    throw std::runtime_error("it is not signed by the hub's key " + hub.label());
  }
  try {
    const nlohmann::json members = audit::as_json(*line);
    return {.serial = members.at("serial"),
            .issued = policy::parse_time(members.at("issued").get<std::string>()),
            .issuer = members.at("issuer"),
            .entry = members.at("entry"),
            .files = members.at("files").get<decltype(RuleSet::files)>(),
            .four_eyes = members.at("four_eyes"),
            .approvers = members.at("approvers").get<decltype(RuleSet::approvers)>()};
  } catch (const nlohmann::json::exception& error) {
    throw std::runtime_error(fmt::format("it cannot be read: {}", error.what()));
  }
}

}  // namespace postern::gateway::hub
