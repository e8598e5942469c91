// The gates' side of the inbox. Each statement is safe to repeat, so a call that breaks off needs no transaction.
#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/approval/signed_text.h"
#include "gateway/hub/protocol/approvals.h"
#include "gateway/hub/server/approvals/routes.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

using grammar::printable;
using nlohmann::json;

std::int64_t bounded_seconds(std::int64_t seconds) {
  constexpr std::int64_t year = std::chrono::seconds(std::chrono::days(365)).count();
  return std::clamp<std::int64_t>(seconds, 0, year);
}

// A gate's texts are escaped again, since nothing shows that the gate did so.
json summary_of(const RequestView& view) {
  json needs = json::array();
  for (const Need& need : view.needs) {
    json people = json::array();
    for (const auto& person : need.people) people.push_back({{"name", printable(person.name)}});
    needs.push_back({{"count", need.count}, {"of", people}});
  }
  return {{"action", printable(view.action)},
          {"cause", printable(view.cause)},
          {"agent", printable(view.agent)},
          {"user", printable(view.user)},
          {"needs", needs},
          {"open_to_all", view.needs_hub_approver || view.needs.empty()}};
}

// What is signed comes from the recorded action, and not from any text or digest of the gate's.
json particulars_of(const RequestView& view) {
  json particulars{{"run", view.run},
                   {"decision", view.decision},
                   {"details", json::array()},
                   {"body", json::array()},
                   {"rules", json::array()},
                   {"signs", audit::signed_action(view.record)},
                   {"action_digest", audit::action_digest(view.record)},
                   {"approve_text", text_to_sign(view, true)},
                   {"deny_text", text_to_sign(view, false)}};
  for (const auto& [name, value] : view.details) {
    particulars["details"].push_back({{"name", printable(name)}, {"value", printable(value)}});
  }
  for (const std::string& line : view.body) particulars["body"].push_back(printable(line));
  for (const RequestView::Rule& rule : view.rules) {
    particulars["rules"].push_back({{"name", printable(rule.name)},
                                    {"file", printable(rule.file)},
                                    {"line", rule.line},
                                    {"reason", printable(rule.reason)}});
  }
  return particulars;
}

RunNews checked_news(const json& body) try {
  RunNews news = decode_news(body);
  for (const RequestView& view : news.opened) {
    if (view.run != news.run) throw std::runtime_error("a request is of another run");
    text_to_sign(view, true);
  }
  return news;
} catch (const std::runtime_error& error) {
  throw HttpError(400, error.what());
}

// Four eyes rests on this, so the hub goes by its own tables.
void require_true_starter(Connection& connection, const CallingGate& gate, const RunNews& news) {
  std::optional<std::string> starter = gate.owner;
  if (!starter) {
    const std::optional<Row> row = connection.query_one("SELECT person FROM confirmations WHERE gate = $1 AND id = $2",
                                                        {gate.id, news.confirmation});
    if (row) starter = row->optional_text(0);
  }
  if (starter != news.started_by) throw HttpError(403, "the hub knows of no such person behind this run");
}

void store(Connection& connection, std::int64_t gate, const std::string& starter, const RequestView& view,
           std::int64_t seconds_left) {
  connection.execute(
      "INSERT INTO approvals (id, gate, run, decision, started_by, summary, particulars, expires_at) "
      "VALUES ($1, $2, $3, $4, $5, $6, $7, now() + make_interval(secs => $8)) ON CONFLICT DO NOTHING",
      {view.id, gate, view.run, view.decision, starter, summary_of(view).dump(), particulars_of(view).dump(),
       bounded_seconds(seconds_left)});
}

// Only the end of a request can overrule a denial that its gate has yet to fetch.
void note_progress(Connection& connection, std::int64_t gate, const std::string& run, const Progress& progress) {
  connection.execute(
      "WITH changed AS ("
      "  UPDATE approvals SET state = CASE WHEN $4 OR state = 'waiting' THEN $3 ELSE state END, is_over = $4,"
      "                       expires_at = now() + make_interval(secs => $5)"
      "  WHERE id = $1 AND gate = $2 AND NOT is_over RETURNING id) "
      "INSERT INTO approval_answers (request, person, approves) "
      "SELECT id, unnest($6::text[]), true FROM changed ON CONFLICT DO NOTHING",
      {short_id(run, progress.decision), gate, name_of(progress.state), is_final(progress.state),
       bounded_seconds(progress.seconds_left), progress.approved_by});
}

// Denials come first, so that the gate spends no approval that has been overruled.
std::vector<HubAnswer> answers_for(Connection& connection, std::int64_t gate, const std::string& run) {
  const Rows rows = connection.query(
      "WITH heard AS (UPDATE approvals SET heard_at = now() "
      "               WHERE gate = $1 AND run = $2 AND NOT is_over AND heard_at < now() - interval '20 seconds') "
      "SELECT decision, person, approves, reason, signature,"
      "       floor(extract(epoch FROM clock_timestamp() - given_at) * 1000)::bigint "
      "FROM approvals JOIN approval_answers ON request = id "
      "WHERE gate = $1 AND run = $2 AND NOT is_over AND signature IS NOT NULL ORDER BY approves, given_at",
      {gate, run});
  std::vector<HubAnswer> answers;
  answers.reserve(rows.size());
  for (const Row& row : rows) {
    answers.push_back({static_cast<std::uint64_t>(row.number(0)), row.text(1), row.boolean(2), row.text(3), row.text(4),
                       std::chrono::milliseconds(row.number(5))});
  }
  return answers;
}

Response exchange(const Request& request, Hub& hub) {
  const json body = request.json();
  const RunNews news = checked_news(body);
  const std::int64_t gate = request.gate->id;
  const Database::Lease connection = hub.database.connect();
  if (!news.opened.empty()) require_true_starter(*connection, *request.gate, news);
  for (std::size_t i = 0; i < news.opened.size(); ++i) {
    store(*connection, gate, news.started_by, news.opened[i], body.at("opened").at(i).at("seconds_left"));
  }
  for (const Progress& progress : news.progress) note_progress(*connection, gate, news.run, progress);
  return json_response(encode_answers(answers_for(*connection, gate, news.run)));
}

void forget_old_requests(Hub& hub) {
  hub.database.execute(
      "UPDATE approvals SET is_over = true, state = CASE WHEN state = 'denied' THEN state ELSE 'expired' END "
      "WHERE NOT is_over AND greatest(expires_at, heard_at) < now() - interval '1 day'");
  hub.database.execute("DELETE FROM approvals WHERE is_over AND requested_at < now() - interval '30 days'");
}

}  // namespace

void add_request_routes(Router& router) {
  router
      .add("POST", std::string(approvals_target), Access::gate, max_news_bytes,
           "Bring a run's requests up to date, and fetch their answers", exchange)
      .takes({{"v", "1"},
              {"run", "The run's id"},
              {"confirmation", "Its confirmation's id; empty on a gate with an owner"},
              {"started_by", "That confirmation's person, or the owner"},
              {"opened", "New requests, as in `postern pending --json`"},
              {"progress", "Each has decision, state, approved_by and seconds_left"}})
      .gives(
          {{"answers", "To the run's open requests. Each has decision, person, answer, reason, signature and age_ms"}});
  router.every(std::chrono::hours(1), forget_old_requests);
}

}  // namespace postern::gateway::hub
