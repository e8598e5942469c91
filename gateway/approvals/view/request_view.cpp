#include "gateway/approvals/view/request_view.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "audit/approval/signed_text.h"
#include "audit/encoding/encoding.h"
#include "audit/record/moment.h"
#include "audit/tree/hash.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

using Json = nlohmann::json;

std::chrono::seconds time_left(const RequestView& view) {
  const auto now = audit::moment_now();
  return std::chrono::ceil<std::chrono::seconds>(std::max(view.expires, now) - now);
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string text_from(const Json& json, const char* name) {
  return json.at(name).is_null() ? "" : json.at(name).get<std::string>();
}

audit::Moment moment_from(const Json& json, const char* name) {
  return audit::Moment(std::chrono::milliseconds(json.at(name).get<std::int64_t>()));
}

Json need_json(const Need& need) {
  Json json{{"count", need.count}, {"of", Json::array()}};
  for (const Person& person : need.people) json["of"].push_back({{"name", person.name}, {"key", person.key}});
  return json;
}

}  // namespace

std::string short_id(std::string_view run, std::uint64_t decision) {
  constexpr std::size_t length = 12;
  return audit::Sha256().add(fmt::format("{} {}", run, decision)).finish().hex().substr(0, length);
}

std::string text_to_sign(const RequestView& view, bool approves) {
  if (!audit::from_hex(view.run) || view.id != short_id(view.run, view.decision)) {
    throw std::runtime_error("the request's id is not that of its run and decision");
  }
  return audit::answer_text(view.run, view.decision, audit::action_digest(view.record),
                            approves ? audit::Answer::approve : audit::Answer::deny);
}

std::string describe_needs(const RequestView& view) {
  std::string text;
  for (const Need& need : view.needs) {
    text += fmt::format("{}{} of", text.empty() ? "" : " and ", need.count);
    for (const Person& person : need.people) text += (&person == need.people.data() ? " " : ", ") + person.name;
  }
  if (view.needs_hub_approver) text += text.empty() ? "an approver of the hub" : " and an approver of the hub";
  if (!view.approved_by.empty()) text += fmt::format("; signed so far: {}", fmt::join(view.approved_by, ", "));
  if (!view.can_be_met) text += "; too few of them can sign, since the requester cannot";
  return grammar::printable(text);
}

std::string describe_request(const RequestView& view) {
  std::string text = grammar::printable(fmt::format("{}  {}", view.id, view.action)) + "\n";
  const auto add = [&](std::string_view label, std::string_view value) {
    text += fmt::format("  {:<8} {}\n", grammar::printable(label), grammar::printable(value));
  };
  for (const auto& [label, value] : view.details) add(label, value);
  // The bar keeps a line of the body from passing for one of ours.
  for (const std::string& line : view.body) add(&line == view.body.data() ? "body" : "", "| " + line);
  add("rule", view.cause);
  const bool has_other_name = !view.requester.empty() && view.requester != view.user;
  add("agent",
      fmt::format("{}, started by {}{}", view.agent, view.user, has_other_name ? " as " + view.requester : ""));
  if (!view.link.empty()) add("link", view.link);
  if (!view.needs.empty() || view.needs_hub_approver) {
    add("needs", describe_needs(view));
    add("signs", audit::signed_action(view.record));
  }
  add("expires", "in " + policy::duration_text(time_left(view)));
  return text;
}

void to_json(Json& json, const RequestView& view) {
  json = {{"id", view.id},
          {"run", view.run},
          {"decision", view.decision},
          {"record", view.record},
          {"action", view.action},
          {"details", Json::array()},
          {"body", view.body},
          {"rules", Json::array()},
          {"cause", view.cause},
          {"agent", view.agent},
          {"user", view.user},
          {"requester", text_or_null(view.requester)},
          {"requested_ms", view.requested.time_since_epoch().count()},
          {"expires_ms", view.expires.time_since_epoch().count()},
          {"seconds_left", time_left(view).count()},
          {"needs", Json::array()},
          {"can_be_met", view.can_be_met},
          {"approved_by", view.approved_by},
          {"approved", view.is_approved}};
  for (const auto& [name, value] : view.details) json["details"].push_back({{"name", name}, {"value", value}});
  for (const Need& need : view.needs) json["needs"].push_back(need_json(need));
  for (const RequestView::Rule& rule : view.rules) {
    json["rules"].push_back({{"name", text_or_null(rule.name)},
                             {"file", rule.file},
                             {"line", rule.line},
                             {"reason", text_or_null(rule.reason)}});
  }
  if (view.link.empty()) return;
  json["link"] = view.link;
  json["needs_hub_approver"] = view.needs_hub_approver;
  for (const Person& person : view.ssh_keys) json["ssh_keys"].push_back({{"name", person.name}, {"key", person.key}});
}

void from_json(const Json& json, RequestView& view) {
  view = {.id = json.at("id"),
          .run = json.at("run"),
          .decision = json.at("decision"),
          .record = json.at("record"),
          .action = json.at("action"),
          .body = json.at("body"),
          .cause = json.at("cause"),
          .agent = json.at("agent"),
          .user = json.at("user"),
          .requester = text_from(json, "requester"),
          .requested = moment_from(json, "requested_ms"),
          .expires = moment_from(json, "expires_ms"),
          .can_be_met = json.at("can_be_met"),
          .approved_by = json.at("approved_by"),
          .is_approved = json.at("approved"),
          .link = json.value("link", ""),
          .needs_hub_approver = json.value("needs_hub_approver", false)};
  for (const Json& person : json.value("ssh_keys", Json::array())) {
    view.ssh_keys.push_back({person.at("name"), person.at("key")});
  }
  if (!view.record.empty()) audit::action_digest(view.record);  // Refuses what is too deep to print.
  for (const Json& detail : json.at("details")) view.details.emplace_back(detail.at("name"), detail.at("value"));
  for (const Json& rule : json.at("rules")) {
    view.rules.push_back({text_from(rule, "name"), rule.at("file"), rule.at("line"), text_from(rule, "reason")});
  }
  for (const Json& need : json.at("needs")) {
    view.needs.push_back({.count = need.at("count")});
    for (const Json& person : need.at("of")) view.needs.back().people.push_back({person.at("name"), person.at("key")});
  }
}

}  // namespace postern::gateway
