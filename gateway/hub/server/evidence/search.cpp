// Searches the records of all gates. Pages go by a cursor, so a late page costs no more than the first.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/record/moment.h"
#include "gateway/evidence/summary.h"
#include "gateway/hub/server/evidence/paging.h"
#include "gateway/hub/server/evidence/routes.h"
#include "gateway/hub/server/evidence/search_cursor.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

using Json = nlohmann::json;

constexpr std::size_t max_value_bytes = 1024;

std::optional<std::string> filter(const Request& request, std::string_view name) {
  std::optional<std::string> value = request.query_value(name);
  if (!value || value->empty()) return std::nullopt;
  if (value->size() > max_value_bytes || value->find('\0') != std::string::npos || grammar::find_invalid_utf8(*value)) {
    throw HttpError(400, fmt::format("`{}` must be text of at most {} bytes", name, max_value_bytes));
  }
  return value;
}

std::optional<std::string> time_filter(const Request& request, std::string_view name) {
  const std::optional<std::string> given = filter(request, name);
  if (!given) return std::nullopt;
  const std::string seconds = given->ends_with('Z') ? given->substr(0, given->size() - 1) : "";
  for (const std::string& time : {*given, *given + "T00:00:00.000Z", seconds + ".000Z"}) {
    if (audit::read_record_time(time)) return time;
  }
  throw HttpError(400,
                  fmt::format("`{}` must be a date or a time in UTC, as in 2027-03-31 or 2027-03-31T09:30:00Z", name));
}

// Only the conditions that are asked for go into the statement, so that PostgreSQL can pick an index for them.
class Conditions {
 public:
  // Each ? of `sql` becomes the parameter for the next of `values`.
  void add(const Sql& sql, const Parameters& values) {
    text_ += " AND ";
    auto value = values.begin();
    for (const char c : std::string_view(sql.text())) {
      if (c == '?') parameters_.push_back(*value++);
      text_ += c == '?' ? fmt::format("${}", parameters_.size()) : std::string(1, c);
    }
  }

  const std::string& text() const { return text_; }
  const Parameters& parameters() const { return parameters_; }

 private:
  std::string text_ = "true";
  Parameters parameters_;
};

void add_filters(Conditions& where, const Request& request) {
  if (const auto run = filter(request, "run")) where.add("run = ?", {*run});
  if (const auto type = filter(request, "type")) where.add("type = ?", {*type});
  if (const auto verdict = filter(request, "verdict")) where.add("verdict = ?", {*verdict});
  if (const auto text = filter(request, "text")) where.add("strpos(record, ?) > 0", {*text});
  if (const auto since = time_filter(request, "since")) where.add("time >= ?", {*since});
  if (const auto until = time_filter(request, "until")) where.add("time < ?", {*until});
  if (const auto person = filter(request, "person")) {
    where.add("(log_id, run) IN (SELECT log_id, run FROM records WHERE person = ?)", {*person});
  }
  if (const std::string host = grammar::lower_case(filter(request, "host").value_or("")); host.starts_with("*.")) {
    where.add("starts_with(reverse(host), reverse(?))", {host.substr(1)});
  } else if (!host.empty()) {
    where.add("host = ?", {host});
  }
}

void add_cursor(Conditions& where, std::string_view text, bool is_one_log) {
  const std::optional<SearchCursor> cursor = SearchCursor::parse(text);
  if (!cursor) throw HttpError(400, "`after` must be the `next` of an earlier page");
  const auto& [time, log, seq] = *cursor;
  if (is_one_log) return where.add("seq < ?", {seq});
  where.add("time <= ? AND (time, log_id, seq) < (?, ?, ?)", {time, time, log, seq});
}

Rows run_search(Database& database, const std::string& sql, const Parameters& parameters) try {
  Rows rows;
  database.transaction([&](Connection& connection) {
    connection.run_script("SET LOCAL statement_timeout = '10s'; SET LOCAL jit = off");
    rows = connection.query(Sql::assembled(sql), parameters);
  });
  return rows;
} catch (const DatabaseError& error) {
  if (!error.is_cancelled()) throw;
  throw HttpError(422, "the search took over 10 seconds; name a gate, or a shorter period");
}

RecordSummary summary_of(std::string_view record) try {
  return summarise_parsed(audit::as_json(record));
} catch (const std::exception&) {
  return {.detail = "this record cannot be summarised"};
}

Json found_record(const Row& row) {
  const std::string record = row.text(7);
  const RecordSummary summary = summary_of(record);
  return {{"gate", row.number(0)},  {"gate_name", row.text(1)}, {"seq", row.number(3)},
          {"time", summary.time},   {"run", row.text(5)},       {"type", row.text(6)},
          {"event", summary.event}, {"detail", summary.detail}, {"record", record}};
}

Response search(const Request& request, Hub& hub) {
  const std::int64_t limit = page_size(request);
  const bool is_one_log = filter(request, "gate").has_value();
  Conditions where;
  add_filters(where, request);
  if (is_one_log) where.add("log_id = (SELECT max(id) FROM logs WHERE gate_id = ?)", {request.query_number("gate")});
  if (const auto cursor = filter(request, "after")) add_cursor(where, *cursor, is_one_log);

  const std::string sql = fmt::format(
      "SELECT gates.id, gates.name, log_id, seq,"
      " to_char(time AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS.MS\"Z\"'), run, type, record"
      " FROM (SELECT * FROM records WHERE {0} ORDER BY {1} LIMIT {2}) found"
      " JOIN logs ON logs.id = log_id JOIN gates ON gates.id = gate_id ORDER BY {1}",
      where.text(), is_one_log ? "seq DESC" : "time DESC, log_id DESC, seq DESC", limit);
  const Rows rows = run_search(hub.database, sql, where.parameters());
  Json page{{"records", Json::array()}, {"next", nullptr}};
  for (const Row& row : rows) page["records"].push_back(found_record(row));
  if (std::ssize(rows) == limit) {
    page["next"] = SearchCursor{rows.back().text(4), rows.back().number(2), rows.back().number(3)}.text();
  }
  return json_response(page);
}

}  // namespace

void add_search_routes(Router& router) {
  router
      .add("GET", "/api/v1/evidence/records", Access::auditor, no_body,
           "Search the records of all gates, the newest first", search)
      .with_query({{"gate", "A gate's id"},
                   {"run", "A run's whole id"},
                   {"person", "The handle of who started the run"},
                   {"type", "The record's type"},
                   {"verdict", "allow, ask or deny"},
                   {"host", "A host, or *.example.com for every subdomain"},
                   {"text", "Text that the record holds, as it is stored"},
                   {"since", "A date or a time in UTC"},
                   {"until", "The same, not included"},
                   {"limit", limit_help},
                   {"after", after_help}})
      .gives({{"records", "Each has gate, gate_name, seq, time, run, type, event, detail, and the record as a string"},
              {"next", next_help}});
}

}  // namespace postern::gateway::hub
