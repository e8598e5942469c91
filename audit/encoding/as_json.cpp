#include "audit/encoding/as_json.h"

#include <stdexcept>

#include <nlohmann/json.hpp>

namespace postern::audit {
namespace {

// The library casts a float to whatever integer is asked for. Its parser's callback would take quadratic time.
void require_plain(const nlohmann::json& value, int levels_left) {
  if (value.is_number_float()) throw std::runtime_error("a number in it is not whole, or is too large");
  if (!value.is_structured()) return;
  if (levels_left == 0) throw std::runtime_error("it is nested too deeply");
  for (const nlohmann::json& member : value) require_plain(member, levels_left - 1);
}

}  // namespace

nlohmann::json as_json(std::string_view line) {
  nlohmann::json value = nlohmann::json::parse(line);
  require_plain(value, 32);
  return value;
}

}  // namespace postern::audit
