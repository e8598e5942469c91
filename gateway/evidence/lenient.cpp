#include "gateway/evidence/lenient.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"

namespace postern::gateway::lenient {

using Json = nlohmann::json;

const Json& member(const Json& object, const char* name) {
  static const Json nothing;
  const auto found = object.find(name);
  return found == object.end() ? nothing : *found;
}

std::string text_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_null()) return {};
  if (value.is_primitive()) return value.dump();
  if (const Json& encoded = member(value, "b64"); encoded.is_string()) {
    return audit::from_base64(encoded.get<std::string>()).value_or("?");
  }
  const Json& bytes = member(value, "bytes");
  return bytes.is_number() ? fmt::format("<{} bytes>", bytes.dump()) : "?";
}

std::string text_of(const Json& object, const char* name) { return text_of(member(object, name)); }

std::optional<std::uint64_t> number_of(const Json& object, const char* name) {
  const Json& value = member(object, name);
  return value.is_number_unsigned() ? std::optional(value.get<std::uint64_t>()) : std::nullopt;
}

bool is_agents_prompt(const nlohmann::json& record) {
  const std::string protocol = text_of(member(record, "hook"), "protocol");
  return record.contains("hook") && protocol != "run" && protocol != "mcp";
}

}  // namespace postern::gateway::lenient
