// The approvers' side of the inbox. A gate checks each approval again, so what is refused here would not count there.
#include <algorithm>
#include <ranges>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "gateway/approvals/control/protocol.h"
#include "gateway/hub/server/approvals/routes.h"
#include "gateway/hub/server/people/keys.h"
#include "gateway/hub/server/rules/rule_store.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

using nlohmann::json;

constexpr std::size_t most_listed = 200;

bool is_named(const json& needs, const std::string& handle) {
  const auto is_them = [&](const json& person) { return person.at("name") == handle; };
  return std::ranges::any_of(needs, [&](const json& need) { return std::ranges::any_of(need.at("of"), is_them); });
}

bool is_open(const json& request) { return request.at("state") == "waiting" || request.at("state") == "approved"; }

// The requests as one person sees them.
class Inbox {
 public:
  Inbox(Connection& connection, const Hub& hub, std::string handle)
      : connection_(connection), hub_(hub), handle_(std::move(handle)) {}

  json list(bool open_only) {
    // Gates take turns for the places, so that an agent in a loop cannot crowd out the requests of others.
    const Rows rows = open_only ? select("summary",
                                         "NOT is_over AND state_now IN ('waiting', 'approved') ORDER BY "
                                         "row_number() OVER (PARTITION BY gate ORDER BY requested_at), requested_at "
                                         "LIMIT $1",
                                         most_listed + 1)
                                : select("summary", "true ORDER BY requested_at DESC LIMIT $1", most_listed + 1);
    std::vector<json> requests;
    for (const Row& row : rows | std::views::take(most_listed)) requests.push_back(describe(row));
    const auto time_of = [](const json& request) { return request.at("requested").get<std::string>(); };
    if (open_only) std::ranges::stable_sort(requests, {}, time_of);
    return {{"approvals", requests}, {"more", rows.size() > most_listed}};
  }

  json detail(const std::string& id) {
    const Rows rows = select("summary, particulars", "id = $1", id);
    if (rows.empty()) throw HttpError(404, "there is no such request");
    json request = describe(rows.front());
    request.update(json::parse(rows.front().text(10)));
    return request;
  }

  // Why this person may never approve it. Empty if they may.
  std::string objection(const json& request) {
    const bool has_started = request.at("started_by") == handle_;
    if ((has_started || request.at("user") == handle_) && (!request.at("needs").empty() || has_four_eyes())) {
      return has_started ? "You started this run, so somebody else must approve its requests."
                         : "This run is of the Linux user with your name, so somebody else must approve its requests.";
    }
    if (request.at("open_to_all") == true || is_named(request.at("needs"), handle_)) return {};
    return "The rule names other approvers.";
  }

 private:
  // Both parts are literals.
  Rows select(const char* last_columns, const char* condition, const Parameter& value) {
    const std::string text = fmt::format(
        "SELECT id, gate, gate_name, started_by, state_now, requested_at, expires_at,"
        "       greatest(0, ceil(extract(epoch FROM expires_at - now())))::bigint,"
        "       (SELECT coalesce(json_agg(json_build_array(person, approves, reason,"
        "                                 floor(extract(epoch FROM given_at))::bigint) ORDER BY given_at), '[]')::text"
        "        FROM approval_answers WHERE request = id), {} FROM approvals_now WHERE {}",
        last_columns, condition);
    return connection_.query(Sql::assembled(text), {value});
  }

  json describe(const Row& row) {
    json request = json::parse(row.text(9));
    request.update({{"id", row.text(0)},
                    {"gate", row.number(1)},
                    {"gate_name", row.text(2)},
                    {"started_by", row.text(3)},
                    {"state", row.text(4)},
                    {"requested", policy::time_text(row.time(5))},
                    {"expires", policy::time_text(row.time(6))},
                    {"seconds_left", row.number(7)},
                    {"answers", json::array()}});
    for (const json& answer : json::parse(row.text(8))) {
      const policy::Time at(std::chrono::seconds(answer.at(3).get<std::int64_t>()));
      request["answers"].push_back({{"person", grammar::printable(answer.at(0).get<std::string>())},
                                    {"answer", answer.at(1) == true ? "approve" : "deny"},
                                    {"reason", grammar::printable(answer.at(2).get<std::string>())},
                                    {"at", policy::time_text(at)}});
    }
    request["cannot_approve"] = objection(request);
    return request;
  }

  bool has_four_eyes() {
    if (!four_eyes_) four_eyes_ = current_rule_set(connection_, hub_.keys).four_eyes;
    return *four_eyes_;
  }

  Connection& connection_;
  const Hub& hub_;
  std::string handle_;
  std::optional<bool> four_eyes_;
};

struct GivenAnswer {
  bool approves = false;
  std::string reason;
  std::string signature;
};

GivenAnswer read_answer(const json& body) {
  const json& word = body.at("answer");
  if (word != "approve" && word != "deny") throw HttpError(400, "`answer` is `approve` or `deny`");
  GivenAnswer answer{.approves = word == "approve", .reason = body.value("reason", "")};
  if (answer.reason.size() > max_reason_bytes || answer.reason.find('\0') != std::string::npos) {
    throw HttpError(400, fmt::format("a reason may have {} bytes of text", max_reason_bytes));
  }
  if (answer.approves) answer.signature = body.value("signature", "");
  return answer;
}

Response list_requests(const Request& request, Hub& hub) {
  const std::string state = request.query_value("state").value_or("open");
  if (state != "open" && state != "all") throw HttpError(400, "`state` is `open` or `all`");
  return json_response(Inbox(*hub.database.connect(), hub, request.person->handle).list(state == "open"));
}

Response show_request(const Request& request, Hub& hub) {
  return json_response(
      Inbox(*hub.database.connect(), hub, request.person->handle).detail(request.path_values.at("id")));
}

void require_approvable(Connection& connection, const json& request, const std::string& handle,
                        const std::string& signature) {
  if (const std::string objection = request.at("cannot_approve"); !objection.empty()) throw HttpError(403, objection);
  if (request.at("state") != "waiting") throw HttpError(409, "it is approved already");
  if (!accept_signature(connection, handle, signature, request.at("approve_text").get<std::string>())) {
    throw HttpError(403, "an approval must be signed by one of your keys, over this request's `approve_text`");
  }
}

Response answer_request(const Request& request, Hub& hub) {
  const GivenAnswer answer = read_answer(request.json());
  const std::string& id = request.path_values.at("id");
  const std::string& handle = request.person->handle;
  json result;
  hub.database.transaction([&](Connection& connection) {
    // Answers on all replicas, and the gate's news, take turns on this row.
    connection.query("SELECT 1 FROM approvals WHERE id = $1 FOR NO KEY UPDATE", {id});
    Inbox inbox(connection, hub, handle);
    const json asked = inbox.detail(id);
    if (!is_open(asked)) {
      throw HttpError(409, fmt::format("it no longer waits: it is {}", asked.at("state").get<std::string>()));
    }
    const std::uint64_t added = connection.execute(
        "INSERT INTO approval_answers (request, person, approves, reason, signature) VALUES ($1, $2, $3, $4, $5) "
        "ON CONFLICT DO NOTHING",
        {id, handle, answer.approves, answer.reason, answer.signature});
    if (added == 0) throw HttpError(409, "you have answered it already");
    if (answer.approves) require_approvable(connection, asked, handle, answer.signature);
    if (!answer.approves) connection.execute("UPDATE approvals SET state = 'denied' WHERE id = $1", {id});
    result = inbox.detail(id);
  });
  return json_response(result);
}

}  // namespace

void add_inbox_routes(Router& router) {
  const Members detail{{"state", "waiting, approved, denied, used or expired; with all that the list gives"},
                       {"details", "Headers and tested fields, each with name and value"},
                       {"body", "Its lines"},
                       {"rules", "Each has name, file, line and reason"},
                       {"signs", "The action as it is recorded"},
                       {"action_digest", "Its SHA-256"},
                       {"approve_text", "What an approver signs"}};
  router.add("GET", "/api/v1/approvals", Access::approver, no_body, "Requests for approval, at most 200", list_requests)
      .with_query({{"state", "`open` (the default), oldest first; or `all`, newest first"}})
      .gives({{"approvals",
               "Each has id, gate, gate_name, started_by, state, action, cause, agent, user, requested, expires, "
               "seconds_left, needs (each `by`), open_to_all, answers and cannot_approve (why you cannot, if so)"},
              {"more", "Whether some were left out"}});
  router.add("GET", "/api/v1/approvals/{id}", Access::approver, no_body, "One request", show_request).gives(detail);
  router.add("POST", "/api/v1/approvals/{id}/answer", Access::approver, small_body, "Approve or deny", answer_request)
      .takes({{"answer", "`approve` or `deny`"},
              {"reason", "Optional; the agent gets that of a denial"},
              {"signature", "For an approval: a passkey's, or that of `ssh-keygen -Y sign -n postern`"}})
      .gives(detail);

  router.metrics().gauge("postern_hub_approvals_waiting", "Requests that wait for an approver", [](Hub& hub) {
    return hub.database.query("SELECT count(*) FROM approvals_now WHERE NOT is_over AND state_now = 'waiting'")[0]
        .number(0);
  });
}

}  // namespace postern::gateway::hub
