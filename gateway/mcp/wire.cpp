#include "gateway/mcp/wire.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "gateway/evidence/lenient.h"
#include "gateway/json/json_check.h"
#include "grammar/text/text.h"

namespace postern::gateway::mcp {
namespace {

using Json = nlohmann::json;
using Kind = Incoming::Kind;
using lenient::member;
using Type = Parameter::Type;

// Newest first. 2025-03-26 alone has batches, which are refused.
constexpr auto protocol_versions =
    std::to_array<std::string_view>({"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"});
constexpr std::size_t max_name_bytes = 128;
constexpr std::size_t max_id_bytes = 1024;

std::string dumped(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string shown(std::string_view name) { return grammar::printable(name.substr(0, max_name_bytes)); }

[[noreturn]] void refuse(const Parameter& parameter, std::string_view why) {
  throw std::invalid_argument(fmt::format("`{}` {}", parameter.name, why));
}

std::string read_text(const Parameter& parameter, const Json& value) {
  if (!value.is_string()) refuse(parameter, "must be a string");
  const auto& text = value.get_ref<const std::string&>();
  if (text.size() > parameter.most) refuse(parameter, fmt::format("is past the limit of {} bytes", parameter.most));
  if (text.size() < parameter.least) refuse(parameter, "is empty");
  if (parameter.type != Type::bytes && text.find('\0') != std::string::npos) refuse(parameter, "has a NUL byte");
  return text;
}

std::uint64_t read_number(const Parameter& parameter, const Json& value) {
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number != std::floor(number) || number < static_cast<double>(parameter.least) ||
      number > static_cast<double>(parameter.most)) {
    refuse(parameter, fmt::format("must be a whole number from {} to {}", parameter.least, parameter.most));
  }
  return static_cast<std::uint64_t>(number);
}

sandbox::Variables read_variables(const Parameter& parameter, const Json& value) {
  if (!value.is_object() || !std::ranges::all_of(value, [](const Json& each) { return each.is_string(); })) {
    refuse(parameter, "must be an object whose values are strings");
  }
  sandbox::Variables variables;
  std::size_t size = 0;
  for (const auto& item : value.items()) {
    size += item.key().size() + (variables[item.key()] = read_text(parameter, item.value())).size();
  }
  if (size > parameter.most) refuse(parameter, fmt::format("is past the limit of {} bytes", parameter.most));
  return variables;
}

Arguments::Value read_value(const Parameter& parameter, const Json& value) {
  if (parameter.type == Type::number) return read_number(parameter, value);
  if (parameter.type == Type::variables) return read_variables(parameter, value);
  if (parameter.type != Type::flag) return read_text(parameter, value);
  if (!value.is_boolean()) refuse(parameter, "must be true or false");
  return value.get<bool>();
}

template <typename Named>
const Named& find_named(const std::vector<Named>& all, const std::string& name, std::string_view noun) {
  const auto found = std::ranges::find(all, name, &Named::name);
  if (found != all.end()) return *found;
  std::vector<std::string_view> names;
  names.reserve(all.size());
  for (const Named& each : all) names.push_back(each.name);
  const std::string help = names.empty() ? "" : grammar::suggest(name.substr(0, max_name_bytes), names);
  throw std::invalid_argument(
      fmt::format("there is no {} `{}`{}{}", noun, shown(name), help.empty() ? "" : "; ", help));
}

// Some clients send null for what is left out.
Arguments read_arguments(const Tool& tool, const Json& given) {
  if (!given.is_null() && !given.is_object()) throw std::invalid_argument("the arguments must be an object");
  Arguments arguments;
  for (const auto& item : given.items()) {
    const Parameter& parameter = find_named(tool.parameters, item.key(), "parameter");
    if (!item.value().is_null()) arguments.set(item.key(), read_value(parameter, item.value()));
  }
  for (const Parameter& parameter : tool.parameters) {
    const std::string name(parameter.name);
    if (parameter.is_required && member(given, name.c_str()).is_null()) refuse(parameter, "is missing");
  }
  return arguments;
}

ToolRequest read_call(const Json& params) {
  ToolRequest call{.name = lenient::text_of(params, "name").substr(0, max_name_bytes)};
  try {
    call.tool = &find_named(catalogue(), call.name, "tool");
    call.arguments = read_arguments(*call.tool, member(params, "arguments"));
  } catch (const std::invalid_argument& error) {
    call.problem = error.what();
  }
  return call;
}

Incoming invalid(std::string id, int error, std::string problem) {
  return {.kind = Kind::invalid, .id = std::move(id), .error = error, .problem = std::move(problem)};
}

Incoming read_request(const std::string& id, const std::string& method, const Json& params) {
  if (method == "tools/call") return {.kind = Kind::call_tool, .id = id, .call = read_call(params)};
  if (method == "tools/list") return {.kind = Kind::list_tools, .id = id};
  if (method == "ping") return {.kind = Kind::ping, .id = id};
  if (method == "initialize") {
    return {.kind = Kind::initialize, .id = id, .protocol_version = lenient::text_of(params, "protocolVersion")};
  }
  return invalid(id, rpc_error::no_such_method, fmt::format("there is no method `{}`", shown(method)));
}

Incoming read_message(std::string_view line) {
  if (line.find_first_not_of(" \t\r") == std::string_view::npos) return {};
  if (const std::optional<std::string> problem = find_json_problem(line)) {
    return invalid("", rpc_error::parse, "the message cannot be read: " + grammar::printable(*problem));
  }
  const Json message = Json::parse(line);
  const Json& method = member(message, "method");
  const Json& params = member(message, "params");
  if (method.is_null() && (message.contains("result") || message.contains("error"))) return {};
  if (method.is_string() && !message.contains("id")) {
    if (method != "notifications/cancelled") return {};
    return {.kind = Kind::cancel, .id = dumped(member(params, "requestId"))};
  }
  const Json& id = member(message, "id");
  const bool has_id = (id.is_string() || id.is_number()) && dumped(id).size() <= max_id_bytes;
  if (!has_id || !method.is_string() || member(message, "jsonrpc") != "2.0") {
    return invalid(has_id ? dumped(id) : "", rpc_error::invalid_request, "it is not a request of JSON-RPC 2.0");
  }
  return read_request(dumped(id), method.get<std::string>(), params);
}

std::string reply(const std::string& id, std::string_view kind, const Json& body) {
  // Unlike JSON-RPC, MCP has no null id, and its clients throw away an error that has one.
  const std::string named = id.empty() ? "" : fmt::format("\"id\":{},", id);
  return fmt::format("{{\"jsonrpc\":\"2.0\",{}\"{}\":{}}}\n", named, kind, dumped(body));
}

Json schema_of(const Parameter& parameter) {
  Json schema{{"type", "string"}, {"description", parameter.help}};
  if (parameter.type == Type::flag) schema["type"] = "boolean";
  if (parameter.type == Type::number) {
    schema.update({{"type", "integer"}, {"minimum", parameter.least}, {"maximum", parameter.most}});
  }
  if (parameter.type == Type::variables) {
    schema.update({{"type", "object"}, {"additionalProperties", {{"type", "string"}}}});
  }
  return schema;
}

Json definition_of(const Tool& tool) {
  Json schema{{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  for (const Parameter& parameter : tool.parameters) {
    schema["properties"][std::string(parameter.name)] = schema_of(parameter);
    if (parameter.is_required) schema["required"].push_back(parameter.name);
  }
  return {{"name", tool.name},
          {"description", tool.help},
          {"inputSchema", schema},
          {"annotations", {{"readOnlyHint", tool.only_looks}}}};
}

Json object_of(const Facts& facts) {
  Json object = Json::object();
  for (const auto& fact : facts) std::visit([&](const auto& value) { object[fact.first] = value; }, fact.second);
  return object;
}

}  // namespace

std::optional<Incoming> LineReader::next() {
  const std::size_t end = buffer_.find('\n', searched_);
  const bool is_whole = end != std::string::npos;
  const bool is_too_long = (is_whole ? end : buffer_.size()) > max_line_bytes;
  if (!is_whole && !is_too_long) {
    searched_ = buffer_.size();
    return std::nullopt;
  }
  Incoming incoming;
  if (!std::exchange(is_dropping_, !is_whole)) {
    incoming = is_too_long ? invalid("", rpc_error::invalid_request, "the message is past the limit of 16 MiB")
                           : read_message(std::string_view(buffer_).substr(0, end));
  }
  buffer_.erase(0, is_whole ? end + 1 : end);
  searched_ = 0;
  return incoming;
}

std::string initialize_reply(const Incoming& request, const std::string& version, const std::string& instructions) {
  const auto known = std::ranges::find(protocol_versions, request.protocol_version);
  return reply(request.id, "result",
               {{"protocolVersion", known != protocol_versions.end() ? *known : protocol_versions.front()},
                {"capabilities", {{"tools", Json::object()}}},
                {"serverInfo", {{"name", "postern"}, {"version", version}}},
                {"instructions", instructions}});
}

std::string empty_reply(const std::string& id) { return reply(id, "result", Json::object()); }

std::string tools_reply(const std::string& id) {
  Json tools = Json::array();
  for (const Tool& tool : catalogue()) tools.push_back(definition_of(tool));
  return reply(id, "result", {{"tools", tools}});
}

std::string result_reply(const std::string& id, const Result& result) {
  Json body{{"content", Json::array()}, {"structuredContent", object_of(result.facts)}, {"isError", result.is_error}};
  for (const std::string& text : result.texts) body["content"].push_back({{"type", "text"}, {"text", text}});
  if (result.jobs) {
    Json& jobs = body["structuredContent"]["jobs"] = Json::array();
    for (const Facts& job : *result.jobs) jobs.push_back(object_of(job));
  }
  return reply(id, "result", body);
}

std::string error_reply(const std::string& id, int code, const std::string& message) {
  return reply(id, "error", {{"code", code}, {"message", message}});
}

}  // namespace postern::gateway::mcp
