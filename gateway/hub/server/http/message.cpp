#include "gateway/hub/server/http/message.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/encoding/encoding.h"
#include "gateway/json/json_check.h"

namespace postern::gateway::hub {
namespace {

std::optional<std::int64_t> whole_number(std::string_view text) {
  const std::optional<std::uint64_t> number = audit::from_decimal(text);
  if (!number || *number > std::numeric_limits<std::int64_t>::max()) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

}  // namespace

std::string_view role_name(Role role) {
  if (role == Role::administrator) return "administrator";
  return role == Role::approver ? "approver" : "auditor";
}

bool Person::is(Role role) const { return std::ranges::count(roles, role) > 0; }

std::optional<std::string> Request::query_value(std::string_view name) const {
  const auto found = query.find(name);
  return found == query.end() ? std::nullopt : std::optional(found->second);
}

std::int64_t Request::path_number(std::string_view name) const {
  const std::optional<std::int64_t> number = whole_number(path_values.at(std::string(name)));
  if (!number) throw HttpError(404, fmt::format("the {} in this path is not a number", name));
  return *number;
}

std::optional<std::int64_t> Request::query_number(std::string_view name) const {
  const std::string text = query_value(name).value_or("");
  if (text.empty()) return std::nullopt;
  const std::optional<std::int64_t> number = whole_number(text);
  if (!number) throw HttpError(400, fmt::format("`{}` is not a whole number", name));
  return number;
}

nlohmann::json Request::json() const try {
  if (const std::optional<std::string> problem = find_json_problem(body)) throw std::runtime_error(*problem);
  return audit::as_json(body);
} catch (const std::runtime_error& problem) {
  throw HttpError(400, std::string("the body cannot be used: ") + problem.what());
}

Response json_response(const nlohmann::json& value, int status) {
  return {.status = status,
          .content_type = "application/json",
          .body = value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n'};
}

Response error_response(int status, const std::string& message) { return json_response({{"error", message}}, status); }

}  // namespace postern::gateway::hub
