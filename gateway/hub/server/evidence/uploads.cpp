// An upload is stored in one transaction, under the lock on its log's row, and only if it starts where that log ends.
// So one that is sent again, to any replica, adds nothing, and one that fails leaves nothing.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "audit/export/export_folder.h"
#include "audit/record/moment.h"
#include "gateway/hub/server/evidence/alarm_kind.h"
#include "gateway/hub/server/evidence/alarms.h"
#include "gateway/hub/server/evidence/intake.h"
#include "gateway/hub/server/evidence/record_rows.h"
#include "gateway/hub/server/evidence/routes.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

constexpr std::size_t max_gaps_bytes = std::size_t{256} * 1024;

struct LockedLog {
  std::int64_t id = 0;
  HeldLog held;
  std::size_t gaps_bytes = 0;
  audit::Moment now;  // By the database's clock, which all replicas share.
};

audit::Frontier tree_of(std::uint64_t size, std::string_view peaks) {
  return {0, size, [&](audit::Subtree /*next*/) {
            const audit::Hash peak = audit::Hash::from_bytes(peaks.substr(0, audit::Hash::length)).value();
            peaks.remove_prefix(audit::Hash::length);
            return peak;
          }};
}

std::string peaks_of(const audit::Frontier& tree) {
  std::string peaks;
  for (const audit::Hash& peak : tree.peaks()) peaks += peak.view();
  return peaks;
}

LockedLog lock_log(Connection& connection, const CallingGate& gate) {
  const auto find = [&] {
    return connection.query_one(
        "SELECT id, key, handovers, size, peaks, unexplained, octet_length(gaps),"
        " floor(extract(epoch FROM now()) * 1000)::bigint, (SELECT partitioned_until <= now() FROM evidence_settings)"
        " FROM logs WHERE origin = $1 FOR NO KEY UPDATE",
        {gate.key.name()});
  };
  std::optional<Row> row = find();
  if (!row) {
    connection.execute("INSERT INTO logs (origin, gate_id, key) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                       {gate.key.name(), gate.id, gate.key.text()});
    row = find().value();
  }
  if (row->boolean(8)) connection.query("SELECT partition_records_past(now())");
  return {.id = row->number(0),
          .held = {audit::VerifierKey::parse(row->text(1)), row->text(2), tree_of(row->number(3), row->bytes(4)),
                   static_cast<std::uint64_t>(row->number(5))},
          .gaps_bytes = static_cast<std::size_t>(row->number(6)),
          .now = audit::Moment(std::chrono::milliseconds(row->number(7)))};
}

Intake checked(const HeldLog& held, const Upload& upload, const CallingGate& gate) try {
  return take_in(held, upload, gate.key);
} catch (const Breach&) {
  throw;
} catch (const std::runtime_error& error) {
  throw HttpError(422, fmt::format("the upload is not of this gate's log: {}", grammar::printable(error.what())));
}

// Notes that the log names these policies, unless the hub lacks some. It returns those.
std::vector<audit::Hash> link_policies(Connection& connection, std::int64_t log, const std::set<audit::Hash>& named) {
  if (named.empty()) return {};
  std::vector<std::string> digests;
  digests.reserve(named.size());
  for (const audit::Hash& digest : named) digests.push_back(digest.hex());
  const Rows unlinked = connection.query(
      "SELECT named, EXISTS (SELECT FROM policies WHERE digest = named) FROM unnest($2::text[]) named"
      " WHERE NOT EXISTS (SELECT FROM log_policies WHERE log_id = $1 AND digest = named)",
      {log, digests});
  std::vector<audit::Hash> wanted;
  for (const Row& row : unlinked) {
    if (!row.boolean(1)) wanted.push_back(audit::Hash::from_hex(row.text(0)).value());
  }
  if (wanted.empty() && !unlinked.empty()) {
    connection.execute("INSERT INTO log_policies SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING", {log, digests});
  }
  return wanted;
}

void add_gaps(Connection& connection, const LockedLog& log, const CallingGate& gate, const Upload& upload) {
  if (upload.gaps.empty()) return;
  std::string lines;
  for (const audit::Gap& gap : upload.gaps) lines += audit::gap_line(gap);
  if (log.gaps_bytes + lines.size() > max_gaps_bytes) throw Breach(alarm::damage, "the log has too many gaps");
  const std::uint64_t end = upload.gaps.back().end;
  connection.execute("UPDATE logs SET gaps = gaps || $2, missing = missing + $3 WHERE id = $1",
                     {log.id, lines, end - upload.base.size});
  raise_alarm(connection, gate.id, alarm::gap,
              fmt::format("records {} to {} were archived before the hub had them", upload.base.size, end - 1));
}

void advance(Connection& connection, std::int64_t log, const CallingGate& gate, const Intake& intake, std::size_t bytes,
             const std::string& cosignature) {
  const HeldLog& held = intake.log;
  const std::optional<std::string> checkpoint =
      intake.covered ? std::optional(intake.covered->bytes() + cosignature) : std::nullopt;
  connection.execute(
      "UPDATE logs SET gate_id = $2, key = $3, handovers = $4, size = $5, peaks = $6, bytes = bytes + $7,"
      " unexplained = $8, uploaded_at = now(), checkpoint = coalesce($9::text, checkpoint),"
      " cosigned_size = CASE WHEN $9 IS NULL THEN cosigned_size ELSE $5 END,"
      " cosigned_bytes = CASE WHEN $9 IS NULL THEN cosigned_bytes ELSE bytes + $7 END,"
      " cosigned_handovers = CASE WHEN $9 IS NULL THEN cosigned_handovers ELSE $4 END"
      " WHERE id = $1",
      {log, gate.id, held.key.text(), held.handovers, held.tree.size(), Bytes{peaks_of(held.tree)}, bytes,
       held.unexplained, checkpoint});
}

struct Stored {
  Receipt receipt;
  std::size_t records = 0;
};

Stored store(Connection& connection, const HubKeys& keys, const CallingGate& gate, const Upload& upload) {
  const LockedLog log = lock_log(connection, gate);
  Receipt receipt{.held = log.held.tree.size()};
  if (upload.base.size != receipt.held) return {receipt};
  const Intake intake = checked(log.held, upload, gate);
  receipt.wanted_policies = link_policies(connection, log.id, intake.policies);
  if (!receipt.wanted_policies.empty()) return {receipt};

  add_gaps(connection, log, gate, upload);
  add_record_rows(connection, log.id, intake.entries, log.now);
  if (intake.covered) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(log.now).time_since_epoch().count();
    receipt.cosignature = audit::cosignature_line(intake.covered->unverified_text(), seconds, keys.witness);
  }
  advance(connection, log.id, gate, intake, upload.records.size(), receipt.cosignature);
  receipt.held = intake.log.tree.size();
  return {receipt, intake.entries.size()};
}

Upload upload_in(const Request& request) try {
  return Upload::parse(request.body);
} catch (const std::runtime_error& error) {
  throw HttpError(400, fmt::format("the upload cannot be read: {}", error.what()));
}

Response take_upload(const Request& request, Hub& hub, Counter& records) {
  const Upload upload = upload_in(request);
  Stored stored;
  try {
    hub.database.transaction(
        [&](Connection& connection) { stored = store(connection, hub.keys, *request.gate, upload); });
  } catch (const Breach& breach) {
    const std::string detail = grammar::printable(breach.what());
    raise_alarm(*hub.database.connect(), request.gate->id, breach.kind(), detail,
                audit::Checkpoint::parse(upload.checkpoint).note().bytes());
    throw HttpError(409, fmt::format("{}, so it raised a {} alarm", detail, breach.kind()));
  }
  records += stored.records;
  return {.content_type = "application/json", .body = stored.receipt.json()};
}

}  // namespace

void add_upload_routes(Router& router) {
  Counter& records = router.metrics().counter("postern_hub_records_stored_total", "Records that this replica stored");
  router
      .add("POST", std::string(uploads_path), Access::gate, max_upload_bytes,
           "Store the next records of a gate's log, and cosign its checkpoint. The body is a `postern upload 1`",
           [&records](const Request& request, Hub& hub) { return take_upload(request, hub, records); })
      .gives({{"held", "How many records the hub has. The next upload starts there"},
              {"wanted_policies", "Digests of policies that must be sent before these records"},
              {"cosignature", "A line for the checkpoint, once the hub has all that it covers"}});
}

}  // namespace postern::gateway::hub
