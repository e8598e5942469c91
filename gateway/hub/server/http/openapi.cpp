#include "gateway/hub/server/http/openapi.h"

#include <array>

#include <nlohmann/json.hpp>

#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

using nlohmann::json;

constexpr auto access_names =
    std::to_array<std::string_view>({"anyone", "gate", "person", "administrator", "approver", "auditor"});

json content_with(const Members& members) {
  json properties = json::object();
  for (const auto& [name, meaning] : members) properties[name] = {{"description", meaning}};
  return {{"application/json", {{"schema", {{"type", "object"}, {"properties", properties}}}}}};
}

json parameters_of(const Route& route) {
  const json text{{"type", "string"}};
  json parameters = json::array();
  for (const std::string_view segment : grammar::split(route.path, "/")) {
    if (!segment.starts_with('{')) continue;
    parameters.push_back(
        {{"name", segment.substr(1, segment.size() - 2)}, {"in", "path"}, {"required", true}, {"schema", text}});
  }
  for (const auto& [name, meaning] : route.query_members) {
    parameters.push_back({{"name", name}, {"in", "query"}, {"description", meaning}, {"schema", text}});
  }
  return parameters;
}

json operation_of(const Route& route) {
  json operation{{"summary", route.summary},
                 {"parameters", parameters_of(route)},
                 {"security", json::array()},
                 {"x-postern-access", access_names.at(static_cast<std::size_t>(route.access))},
                 {"x-postern-max-body", route.max_body}};
  if (route.access != Access::anyone) {
    operation["security"][0][route.access == Access::gate ? "gate" : "session"] = json::array();
  }
  if (!route.body_members.empty()) operation["requestBody"]["content"] = content_with(route.body_members);
  json& responses = operation["responses"];
  responses["2XX"]["description"] = "Done";
  if (!route.answer_members.empty()) responses["2XX"]["content"] = content_with(route.answer_members);
  responses["default"]["$ref"] = "#/components/responses/error";
  return operation;
}

}  // namespace

json describe_api(const std::vector<Route>& routes) {
  json api{{"openapi", "3.1.0"}, {"info", {{"title", "Postern hub"}, {"version", "1"}}}};
  for (const Route& route : routes) api["paths"][route.path][grammar::lower_case(route.method)] = operation_of(route);
  json& components = api["components"];
  components["responses"]["error"] = {{"description", "Refused, or failed"},
                                      {"content", content_with({{"error", "What is wrong, and what to do"}})}};
  components["securitySchemes"]["gate"] = {
      {"type", "http"}, {"scheme", "Postern-Gate-1"}, {"description", "A signature by the gate's log key"}};
  components["securitySchemes"]["session"] = {
      {"type", "apiKey"}, {"in", "header"}, {"name", "Cookie"}, {"description", "The cookie that signing in sets"}};
  return api;
}

}  // namespace postern::gateway::hub
