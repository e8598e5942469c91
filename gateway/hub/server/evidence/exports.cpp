#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "gateway/hub/server/db/nullable.h"
#include "gateway/hub/server/evidence/export_stream.h"
#include "gateway/hub/server/evidence/paging.h"
#include "gateway/hub/server/evidence/routes.h"

namespace postern::gateway::hub {
namespace {

using Json = nlohmann::json;

Response list_logs(const Request& request, Hub& hub) {
  const std::int64_t limit = page_size(request);
  const Rows rows = hub.database.query(
      "SELECT logs.id, gate_id, name, origin, key, size, cosigned_size, missing, bytes, uploaded_at, checkpoint"
      " FROM logs JOIN gates ON gates.id = gate_id"
      " WHERE uploaded_at IS NOT NULL AND ($1::bigint IS NULL OR gate_id = $1) AND logs.id > $2"
      " ORDER BY logs.id LIMIT $3",
      {request.query_number("gate"), request.query_number("after").value_or(0), limit});
  Json logs = Json::array();
  for (const Row& row : rows) {
    logs.push_back({{"gate", row.number(1)},
                    {"gate_name", row.text(2)},
                    {"origin", row.text(3)},
                    {"key", row.text(4)},
                    {"records", row.number(5)},
                    {"cosigned", row.number(6)},
                    {"missing", row.number(7)},
                    {"bytes", row.number(8)},
                    {"uploaded_at", policy::time_text(row.time(9))},
                    {"checkpoint", text_or_null(row, 10)}});
  }
  return json_response({{"logs", logs}, {"next", std::ssize(rows) < limit ? Json() : Json(rows.back().number(0))}});
}

Response download(const Request& request, Hub& hub) {
  const std::int64_t gate = request.path_number("gate");
  const std::optional<Row> row = hub.database.query_one(
      "SELECT id, cosigned_size, cosigned_bytes, checkpoint, cosigned_handovers, gaps,"
      " floor(extract(epoch FROM uploaded_at))::bigint"
      " FROM logs WHERE gate_id = $1 AND checkpoint IS NOT NULL ORDER BY id DESC LIMIT 1",
      {gate});
  if (!row) throw HttpError(404, "the hub has no whole log of this gate yet");
  const auto count = [&](int column) { return static_cast<std::uint64_t>(row->number(column)); };
  const std::string folder = fmt::format("gate-{}", gate);
  const auto stream = std::make_shared<ExportStream>(
      hub.database, CosignedLog{row->number(0), count(1), count(2), row->text(3), row->text(4), row->text(5), count(6)},
      folder);
  return {.content_type = "application/x-tar",
          .headers = {{"Content-Disposition", fmt::format(R"(attachment; filename="{}.tar")", folder)}},
          .next_piece = [stream] { return stream->next(); }};
}

}  // namespace

void add_export_routes(Router& router) {
  router.add("GET", "/api/v1/evidence/logs", Access::auditor, no_body, "List the logs that gates have sent", list_logs)
      .with_query({{"gate", "A gate's id"}, {"limit", limit_help}, {"after", after_help}})
      .gives({{"logs",
               "Each has gate, gate_name, origin, key, records, cosigned, missing, bytes, uploaded_at and checkpoint"},
              {"next", next_help}});
  router.add("GET", "/api/v1/evidence/logs/{gate}/export", Access::auditor, no_body,
             "Download a gate's log as a tar archive of an export, for `postern audit verify`", download);
}

}  // namespace postern::gateway::hub
