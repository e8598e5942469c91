#include "gateway/hub/server/rules/routes.h"

#include <limits>
#include <memory>
#include <mutex>

#include <nlohmann/json.hpp>

#include "gateway/hub/protocol/rule_set.h"
#include "gateway/hub/server/db/nullable.h"

namespace postern::gateway::hub {
namespace {

using nlohmann::json;

constexpr std::size_t sets_per_page = 200;

// Spares the database sending a new rule set once for each gate.
class NewestRules {
 public:
  std::shared_ptr<const std::string> text(Database& database, std::int64_t serial, const std::string& digest) {
    const std::lock_guard lock(mutex_);
    if (!text_ || digest != digest_) {
      const Rows rows = database.query("SELECT signed FROM rule_sets WHERE serial = $1", {serial});
      text_ = std::make_shared<const std::string>(rows.at(0).text(0));
      digest_ = digest;
    }
    return text_;
  }

 private:
  std::mutex mutex_;
  std::string digest_;
  std::shared_ptr<const std::string> text_;
};

Response sync(const Request& request, Hub& hub, NewestRules& newest) {
  // Every gate asks every ten seconds, so most calls must write nothing.
  const Rows rows = hub.database.query(
      "WITH seen AS (UPDATE gates SET last_seen = now(), serial = $2 WHERE id = $1 "
      "  AND (last_seen < now() - interval '30 seconds' OR serial IS DISTINCT FROM $2)) "
      "SELECT serial, digest FROM rule_sets ORDER BY serial DESC LIMIT 1",
      {request.gate->id, request.query_number("serial")});
  const std::string digest = rows.at(0).text(1);
  if (request.query_value("digest") == digest) return {.status = 204};
  return {.content_type = "text/plain; charset=utf-8",
          .body = *newest.text(hub.database, rows.at(0).number(0), digest)};
}

json heading_of(const Row& row) {
  return {{"serial", row.number(0)},
          {"published", policy::time_text(row.time(1))},
          {"by", row.text(2)},
          {"digest", row.text(3)},
          {"note", row.text(4)}};
}

Response history(const Request& request, Hub& hub) {
  const Rows rows = hub.database.query(
      "SELECT serial, issued_at, issuer, digest, note FROM rule_sets WHERE serial < $1 ORDER BY serial DESC LIMIT $2",
      {request.query_number("after").value_or(std::numeric_limits<std::int64_t>::max()), sets_per_page});
  json sets = json::array();
  for (const Row& row : rows) sets.push_back(heading_of(row));
  return json_response(
      {{"rulesets", std::move(sets)}, {"next", rows.size() == sets_per_page ? json(rows.back().number(0)) : json()}});
}

Response detail(const Request& request, Hub& hub) {
  const std::optional<Row> row = hub.database.query_one(
      "SELECT serial, issued_at, issuer, digest, note, signed, changes, diff, "
      "(SELECT max(serial) FROM rule_sets WHERE serial < $1) FROM rule_sets WHERE serial = $1",
      {request.path_number("serial")});
  if (!row) throw HttpError(404, "there is no such rule set");
  const RuleSet rules = open_rule_set(row->text(5), hub.keys.signing.verifier());
  json result = heading_of(*row);
  result.update(json::parse(row->text(6)));
  result["diff"] = row->text(7);
  result["previous"] = number_or_null(*row, 8);
  result["four_eyes"] = rules.four_eyes;
  result["approvers"] = rules.approvers;
  result["sources"] = json::array();
  for (const auto& [name, text] : rules.files) result["sources"].push_back({{"name", name}, {"text", text}});
  return json_response(result);
}

}  // namespace

void add_rule_routes(Router& router) {
  const auto newest = std::make_shared<NewestRules>();
  router
      .add("GET", "/api/v1/gate/rules", Access::gate, no_body, "The signed rule set, or 204 if the gate has it",
           [newest](const Request& request, Hub& hub) { return sync(request, hub, *newest); })
      .with_query({{"serial", "Of the set that the gate holds"}, {"digest", "Its SHA-256"}});
  router.add("GET", "/api/v1/rulesets", Access::person, no_body, "The rule sets, newest first, 200 at a time", history)
      .with_query({{"after", "The `next` of the page before"}})
      .gives({{"rulesets", "Each has serial, published, by, digest and note"}, {"next", "Null on the last page"}});
  router.add("GET", "/api/v1/rulesets/{serial}", Access::person, no_body, "A rule set, and what it changed", detail)
      .gives({{"sources", "Its files, each with name and text"},
              {"approvers", "Their public keys, by handle"},
              {"four_eyes", "Whether nobody may approve a request of their own run"},
              {"previous", "The serial before, or null"},
              {"changes", "Against that one, as in `postern diff --json`"},
              {"undecided", "The same"},
              {"diff", "The same in words"}});

  router.metrics().gauge("postern_hub_rule_set_serial", "The serial of the rule set in force",
                         [](Hub& hub) { return hub.database.query("SELECT max(serial) FROM rule_sets")[0].number(0); });
}

}  // namespace postern::gateway::hub
