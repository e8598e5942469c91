#include "gateway/hub/server/db/migrate.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace postern::gateway::hub {
namespace {

struct Migration {
  std::string_view name;
  Sql script;
};

constexpr auto migrations = std::to_array<Migration>({
#include <generated/migrations.inc>
});

}  // namespace

void migrate(Connection& connection) {
  // In another encoding, one record with a foreign letter would hold up its gate's uploads for good.
  if (const std::string encoding = connection.query("SHOW server_encoding").at(0).text(0); encoding != "UTF8") {
    throw std::runtime_error(fmt::format(
        "the database's encoding is {}, and the hub needs UTF8\nMake one with `createdb -E UTF8 -T template0`.",
        encoding));
  }
  // The lock's number is "postern" in ASCII.
  connection.run_script("SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock(x'706f737465726e'::bigint)");
  connection.run_script(
      "CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())");
  for (const Row& row : connection.query("SELECT name FROM migrations")) {
    if (std::ranges::count(migrations, row.text(0), &Migration::name) > 0) continue;
    throw std::runtime_error(
        fmt::format("a later Postern has changed this database (migration {}); use that version", row.text(0)));
  }
  for (const auto& [name, script] : migrations) {
    if (connection.execute("INSERT INTO migrations (name) VALUES ($1) ON CONFLICT DO NOTHING", {name}) == 1) {
      connection.run_script(script);
    }
  }
}

}  // namespace postern::gateway::hub
