// The compiled policies that records name. One can be far larger than a request, so it travels and is kept in pieces.
#include <cstdint>
#include <optional>
#include <string>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "gateway/hub/protocol/upload.h"
#include "gateway/hub/server/evidence/routes.h"

namespace postern::gateway::hub {
namespace {

// Returns the policy's size, if the gate's pieces have that digest.
std::optional<std::size_t> check_pieces(Connection& connection, const audit::Hash& digest, std::int64_t gate,
                                        std::int64_t last) {
  audit::Sha256 found;
  std::size_t size = 0;
  for (std::int64_t number = 0; number <= last; ++number) {
    const std::optional<Row> piece =
        connection.query_one("SELECT bytes FROM policy_pieces WHERE digest = $1 AND gate_id = $2 AND number = $3",
                             {digest.hex(), gate, number});
    if (!piece) return std::nullopt;
    const std::string bytes = piece->bytes(0);
    found.add(bytes);
    size += bytes.size();
  }
  return found.finish() == digest ? std::optional(size) : std::nullopt;
}

// Returns false if this was the last piece and the whole has another digest.
bool add_piece(Connection& connection, const audit::Hash& digest, const Request& request, std::int64_t number) {
  const std::string name = digest.hex();
  const std::int64_t gate = request.gate->id;
  // No piece may change between its check and the row that vouches for it.
  connection.query("SELECT pg_advisory_xact_lock(4, hashtext($1))", {name});
  if (connection.query_one("SELECT FROM policies WHERE digest = $1", {name})) return true;
  connection.execute(
      "INSERT INTO policy_pieces VALUES ($1, $2, $3, $4)"
      " ON CONFLICT (digest, gate_id, number) DO UPDATE SET bytes = excluded.bytes",
      {name, gate, number, Bytes{request.body}});
  if (!request.query_value("last")) return true;

  const std::optional<std::size_t> size = check_pieces(connection, digest, gate, number);
  if (!size) {
    connection.execute("DELETE FROM policy_pieces WHERE digest = $1 AND gate_id = $2", {name, gate});
    return false;
  }
  connection.execute("INSERT INTO policies VALUES ($1, $2, $3)", {name, gate, *size});
  connection.execute("DELETE FROM policy_pieces WHERE digest = $1 AND (gate_id <> $2 OR number > $3)",
                     {name, gate, number});
  return true;
}

Response take_piece(const Request& request, Hub& hub) {
  const std::optional<audit::Hash> digest = audit::Hash::from_hex(request.path_values.at("digest"));
  const std::int64_t number = request.path_number("number");
  if (!digest) throw HttpError(404, "a policy is named by its SHA-256, in lower-case hex");
  if (number < 0 || number >= static_cast<std::int64_t>(max_policy_pieces)) {
    throw HttpError(413, fmt::format("a policy may have at most {} pieces", max_policy_pieces));
  }
  bool fits = false;
  hub.database.transaction([&](Connection& connection) { fits = add_piece(connection, *digest, request, number); });
  if (!fits) throw HttpError(422, fmt::format("the policy {} was changed: it has another digest", digest->hex()));
  return json_response(nlohmann::json::object());
}

}  // namespace

void add_policy_routes(Router& router) {
  router
      .add("PUT", fmt::format("{}/{{digest}}/{{number}}", policy_pieces_path), Access::gate, policy_piece_bytes,
           "Store a piece of a compiled policy that a record names. Pieces count from 0", take_piece)
      .with_query({{"last", "Given with the last piece. The hub then checks the digest"}});
}

}  // namespace postern::gateway::hub
