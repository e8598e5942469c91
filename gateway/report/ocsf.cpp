#include "gateway/report/ocsf.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "gateway/evidence/lenient.h"
#include "gateway/evidence/summary.h"
#include "gateway/replay/stored.h"
#include "gateway/report/entry.h"

namespace postern::gateway::report {
namespace {

using lenient::member;
using lenient::number_of;
using lenient::text_of;

// The numbers are OCSF's.
enum class Class { base = 0, file = 1001, process = 1007, network = 4001, http = 4002 };
enum class Action { allowed = 1, denied = 2, observed = 3 };
enum class Disposition { allowed = 1, blocked = 2, approved = 8, delayed = 14, rejected = 25 };
enum class Severity { informational = 1, low = 2, medium = 3 };
enum class Status { success = 1, failure = 2 };
constexpr int launch = 1;
constexpr int terminate = 2;
constexpr int open_connection = 1;
constexpr int read_file = 2;
constexpr int update_file = 3;
constexpr int other = 99;
constexpr int unknown = 0;
constexpr std::array<std::string_view, 9> methods{"CONNECT", "DELETE", "GET",   "HEAD", "OPTIONS",
                                                  "POST",    "PUT",    "TRACE", "PATCH"};

void classify(Json& event, Class kind, int activity) {
  const int uid = static_cast<int>(kind);
  event["category_uid"] = uid / 1000;
  event["class_uid"] = uid;
  event["activity_id"] = activity;
  event["type_uid"] = uid * 100 + activity;
}

void control(Json& event, Action action, Disposition disposition, Severity severity) {
  event["action_id"] = action;
  event["disposition_id"] = disposition;
  event["severity_id"] = severity;
}

std::int64_t milliseconds_of(const Entry& entry) try {
  return replay::stored_moment(member(entry.record, "time")).time_since_epoch().count();
} catch (const std::exception&) {
  return 0;
}

std::string command_line(const Json& words) {
  std::string line;
  for (const Json& word : words) {
    if (!line.empty()) line += ' ';
    line += text_of(word);
  }
  return line;
}

void add_network(Json& event, const Entry& entry, const Json& action) {
  event["src_endpoint"] = {{"uid", entry.run}};
  Json& destination = event["dst_endpoint"] = {{"hostname", entry.host}};
  if (const auto port = number_of(action, "port")) destination["port"] = *port;
  if (action.contains("address")) destination["ip"] = text_of(action, "address");
  if (!action.contains("method")) return classify(event, Class::network, open_connection);

  const auto* const method = std::ranges::find(methods, text_of(action, "method"));
  classify(event, Class::http, method == methods.end() ? other : static_cast<int>(method - methods.begin()) + 1);
  event["activity_name"] = text_of(action, "method");
  if (method != methods.end()) event["http_request"]["http_method"] = *method;
  event["http_request"]["url"] = {
      {"scheme", text_of(action, "scheme")}, {"hostname", entry.host}, {"path", text_of(action, "path")}};
}

void add_decision(Json& event, const Entry& entry) {
  const Json& action = member(entry.record, "action");
  const std::string kind = text_of(action, "kind");
  if (action.contains("host")) {
    add_network(event, entry, action);
  } else if (kind == "exec") {
    classify(event, Class::process, launch);
    event["process"] = {{"uid", fmt::format("{}/{}", entry.run, entry.seq.value_or(0))},
                        {"cmd_line", command_line(member(action, "words"))}};
  } else if (kind == "read" || kind == "write") {
    classify(event, Class::file, kind == "read" ? read_file : update_file);
    const Json& paths = member(action, "paths");
    const std::string path = paths.empty() ? "" : text_of(paths.front());
    event["file"] = {{"path", path}, {"name", path.substr(path.rfind('/') + 1)}, {"type_id", unknown}};
  }
  event["policy"] = {{"name", entry.cause()}, {"uid", text_of(entry.record, "policy")}};
  // An agent that cannot ask anybody is told to refuse.
  if (entry.verdict == "deny" || text_of(member(entry.record, "hook"), "answer") == "deny") {
    control(event, Action::denied, Disposition::blocked, Severity::medium);
  } else if (entry.verdict == "allow") {
    control(event, Action::allowed, Disposition::allowed, Severity::informational);
  } else if (entry.record.contains("approval")) {
    control(event, Action::allowed, Disposition::approved, Severity::informational);
  } else {
    control(event, Action::observed, Disposition::delayed, Severity::low);
  }
}

void add_run(Json& event, const Entry& entry) {
  classify(event, Class::process, entry.type == "start" ? launch : terminate);
  event["process"] = {{"uid", entry.run}};
  if (entry.type == "start") event["process"]["cmd_line"] = command_line(member(entry.record, "command"));
  if (const auto status = number_of(entry.record, "exit_status")) event["exit_code"] = *status;
}

void add_approval(Json& event, const Entry& entry) {
  const std::string step = text_of(entry.record, "event");
  if (step == "used") control(event, Action::allowed, Disposition::approved, Severity::informational);
  if (step == "denied") control(event, Action::denied, Disposition::rejected, Severity::medium);
  if (step == "expired") control(event, Action::denied, Disposition::blocked, Severity::low);
  if (entry.record.contains("user") || entry.record.contains("approver")) {
    const std::string approver = text_of(entry.record, "approver");
    event["actor"]["user"] = {{"name", approver.empty() ? user_of(entry.record) : approver}};
  }
}

void add_outcome(Json& event, const Entry& entry) {
  event["status_id"] = entry.record.contains("error") ? Status::failure : Status::success;
  if (entry.record.contains("status")) event["status_code"] = text_of(entry.record, "status");
  if (entry.record.contains("error")) event["status_detail"] = text_of(entry.record, "error");
}

Json metadata_of(const Entry& entry, const std::string& log) {
  Json metadata{{"version", "1.8.0"},
                {"product", {{"name", "Postern"}, {"vendor_name", "Postern"}}},
                {"profiles", Json::array({"host", "security_control"})},
                {"log_name", log},
                {"correlation_uid", entry.run}};
  if (entry.seq) metadata.update({{"sequence", *entry.seq}, {"uid", fmt::format("{}/{}", log, *entry.seq)}});
  return metadata;
}

}  // namespace

std::string ocsf_line(const Entry& entry, const std::string& log) {
  const RecordSummary summary = summarise_parsed(entry.record);
  Json event{{"time", milliseconds_of(entry)},         {"message", fmt::format("{} {}", summary.event, summary.detail)},
             {"severity_id", Severity::informational}, {"action_id", Action::observed},
             {"metadata", metadata_of(entry, log)},    {"device", {{"type_id", unknown}, {"uid", log}}}};
  if (entry.record.is_object()) event["unmapped"] = entry.record;
  event["actor"]["session"]["uid"] = entry.run;
  if (!entry.user.empty()) event["actor"]["user"]["name"] = entry.user;
  if (!entry.agent.empty()) event["actor"]["app_name"] = entry.agent;

  classify(event, Class::base, other);
  if (entry.type == "decision") add_decision(event, entry);
  if (entry.type == "start" || entry.type == "end") add_run(event, entry);
  if (entry.type == "approval") add_approval(event, entry);
  if (entry.type == "outcome") add_outcome(event, entry);
  if (event["class_uid"] == Class::base) event["activity_name"] = entry.type;
  return event.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace postern::gateway::report
