#include "gateway/hub/server/evidence/alarms.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "gateway/hub/server/db/nullable.h"
#include "gateway/hub/server/evidence/alarm_kind.h"
#include "gateway/hub/server/evidence/paging.h"
#include "gateway/hub/server/evidence/routes.h"

namespace postern::gateway::hub {
namespace {

using Json = nlohmann::json;

constexpr std::chrono::seconds sweep_interval(60);

Response show_alarms(const Request& request, Hub& hub) {
  const std::string state = request.query_value("state").value_or("open");
  if (state != "open" && state != "all") throw HttpError(400, "`state` must be `open` or `all`");
  const std::int64_t limit = page_size(request);
  const Json alarms = list_alarms(hub.database, {state == "open", request.query_number("after"), limit});
  return json_response({{"alarms", alarms}, {"next", std::ssize(alarms) < limit ? Json() : alarms.back().at("id")}});
}

Response close_alarm(const Request& request, Hub& hub) {
  if (hub.database.execute("UPDATE alarms SET closed_at = now(), closed_by = $2 WHERE id = $1 AND closed_at IS NULL",
                           {request.path_number("id"), request.person->handle}) == 0) {
    throw HttpError(404, "there is no such open alarm");
  }
  return json_response(Json::object());
}

}  // namespace

void raise_alarm(Connection& connection, std::int64_t gate, std::string_view kind, const std::string& detail,
                 const std::optional<std::string>& checkpoint) {
  connection.execute(
      "INSERT INTO alarms (gate_id, kind, detail, checkpoint) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
      {gate, kind, detail, checkpoint});
}

void sweep_silent_gates(Database& database) {
  database.transaction([](Connection& connection) {
    // Two sweeps at once could each wait for a row of the other's.
    connection.query("SELECT pg_advisory_xact_lock(5, 0)");
    connection.execute(
        "UPDATE alarms SET closed_at = now() FROM gates_heard gate WHERE kind = $1 AND closed_at IS NULL"
        " AND gate.id = gate_id AND (heard_at > raised_at OR NOT is_enrolled)",
        {alarm::silent});
    connection.execute(
        "INSERT INTO alarms (gate_id, kind, detail)"
        " SELECT id, $1, 'nothing was heard from the gate since ' ||"
        "  to_char(heard_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI') || ' UTC'"
        " FROM gates_heard gate, evidence_settings"
        " WHERE is_enrolled AND heard_at < now() - make_interval(secs => silent_after_seconds)"
        " AND NOT EXISTS (SELECT FROM alarms WHERE gate_id = gate.id AND kind = $1 AND raised_at >= heard_at)"
        " ON CONFLICT DO NOTHING",
        {alarm::silent});
  });
}

std::chrono::seconds silent_after(Database& database) {
  return std::chrono::seconds(database.query_one("SELECT silent_after_seconds FROM evidence_settings")->number(0));
}

void set_silent_after(Database& database, std::chrono::seconds time) {
  database.execute("UPDATE evidence_settings SET silent_after_seconds = $1", {time.count()});
}

Json list_alarms(Database& database, const AlarmQuery& query) {
  Json alarms = Json::array();
  for (const Row& row :
       database.query("SELECT alarms.id, gate_id, name, kind, detail, checkpoint, raised_at, closed_at, closed_by"
                      " FROM alarms JOIN gates ON gates.id = gate_id"
                      " WHERE (closed_at IS NULL OR NOT $1) AND ($2::bigint IS NULL OR alarms.id < $2)"
                      " ORDER BY alarms.id DESC LIMIT $3",
                      {query.only_open, query.before, query.limit})) {
    alarms.push_back({{"id", row.number(0)},
                      {"gate", row.number(1)},
                      {"gate_name", row.text(2)},
                      {"kind", row.text(3)},
                      {"detail", row.text(4)},
                      {"checkpoint", text_or_null(row, 5)},
                      {"raised_at", policy::time_text(row.time(6))},
                      {"closed_at", time_or_null(row, 7)},
                      {"closed_by", text_or_null(row, 8)}});
  }
  return alarms;
}

void add_alarm_routes(Router& router) {
  router.add("GET", "/api/v1/alarms", Access::person, no_body, "List alarms, the newest first", show_alarms)
      .with_query({{"state", "`open` (the default) or `all`"}, {"limit", limit_help}, {"after", after_help}})
      .gives({{"alarms", "Each has id, gate, gate_name, kind, detail, checkpoint, raised_at, closed_at and closed_by"},
              {"next", next_help}});
  router.add("POST", "/api/v1/alarms/{id}/close", Access::administrator, small_body, "Close an alarm", close_alarm);
  router.every(sweep_interval, [](Hub& hub) { sweep_silent_gates(hub.database); });
  for (const std::string_view kind : alarm::kinds) {
    router.metrics().gauge(
        fmt::format(R"(postern_hub_open_alarms{{kind="{}"}})", kind), "Alarms that are not closed", [kind](Hub& hub) {
          return hub.database.query_one("SELECT count(*) FROM alarms WHERE kind = $1 AND closed_at IS NULL", {kind})
              ->number(0);
        });
  }
}

}  // namespace postern::gateway::hub
