#include "gateway/replay/stored.h"

#include <algorithm>
#include <stdexcept>

#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "audit/record/moment.h"
#include "policy/ir/names.h"

namespace postern::gateway::replay {
namespace {

std::vector<std::string> stored_texts(const Json& array) {
  std::vector<std::string> texts;
  texts.reserve(array.size());
  for (const Json& item : array.get_ref<const Json::array_t&>()) texts.push_back(stored_text(item));
  return texts;
}

std::vector<std::string> at_least_one_text(const Json& array) {
  if (array.empty()) throw std::runtime_error("a list in its action is empty");
  return stored_texts(array);
}

policy::NetworkAction stored_network_action(const Json& action) {
  policy::NetworkAction network{{policy::Host::parse(stored_text(action.at("host"))), action.at("port")}};
  if (action.contains("address")) network.address = policy::IpAddress::parse(stored_text(action.at("address"))).value();
  if (action.at("kind") == "connect") return network;
  network.request = {action.at("scheme") == "https" ? policy::Scheme::https : policy::Scheme::http,
                     stored_text(action.at("method")), stored_text(action.at("path"))};
  if (action.at("kind") == "push") network.ref = stored_text(action.at("ref"));
  return network;
}

decltype(policy::Action::subject) stored_subject(const Json& action) {
  const std::string kind = action.at("kind");
  if (kind == "connect" || kind == "http" || kind == "push") return stored_network_action(action);
  if (kind == "tool") return policy::ToolAction{stored_text(action.at("name"))};
  if (kind == "exec") {
    return policy::ExecAction{at_least_one_text(action.at("words")), stored_texts(action.at("paths")),
                              action.at("program_is_writable")};
  }
  if (kind != "read" && kind != "write") throw std::runtime_error("its action is of an unknown kind");
  const Json& roots = action.at("roots");
  return policy::FileAction{kind == "read" ? policy::Access::read : policy::Access::write,
                            at_least_one_text(action.at("paths")),
                            {stored_text(roots.at("workspace")), stored_text(roots.at("home"))}};
}

}  // namespace

std::string stored_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : audit::from_base64(value.at("b64").get<std::string>()).value();
}

audit::Moment stored_moment(const Json& value) {
  const std::optional<audit::Moment> moment = audit::read_record_time(value.get<std::string>());
  if (!moment) throw std::runtime_error("a time in it is malformed");
  return *moment;
}

policy::Action stored_action(const Json& action) {
  policy::Action result{stored_subject(action), policy::parse_time(stored_text(action.at("time")))};
  if (const auto fields = action.find("fields"); fields != action.end()) {
    for (const auto& [name, values] : fields->items()) result.fields.values[name] = stored_texts(values);
  }
  if (action.contains("unreadable")) result.fields.unreadable = stored_texts(action.at("unreadable"));
  return result;
}

bool has_withheld_value(const Json& action) {
  if (!action.is_structured()) return false;
  if (action.contains("sha256") || action.contains("count")) return true;
  return std::ranges::any_of(action, has_withheld_value);
}

policy::Verdict stored_verdict(const Json& decision) {
  return policy::named<policy::Verdict>(decision.at("verdict").get<std::string>()).value();
}

std::vector<const policy::Rule*> stored_rules(const Json& decision, const policy::Policy& logged) {
  std::vector<const policy::Rule*> rules;
  for (const Json& rule : decision.at("rules")) rules.push_back(&logged.rules().at(rule.at("position")));
  return rules;
}

}  // namespace postern::gateway::replay
