#include "gateway/hub/server/runs/routes.h"

#include <cctype>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "gateway/hub/protocol/confirmation.h"
#include "gateway/hub/server/people/rate_limit.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

using nlohmann::json;

// No vowels, so that a code is no word.
constexpr std::string_view code_letters = "BCDFGHJKLMNPQRSTVWXZ";
constexpr std::size_t code_length = 8;
constexpr std::int64_t code_seconds = std::chrono::seconds(code_lifetime).count();
constexpr RateLimit tries_of_codes{"tries of a code", 20, std::chrono::minutes(5)};
constexpr RateLimit new_codes{"unconfirmed runs", 100, code_lifetime};
constexpr auto no_such_code = "no run waits with this code: it is mistyped, used or too old";

std::string new_code() {
  std::uint64_t number = audit::from_big_endian(audit::random_bytes(sizeof number));
  std::string code;
  for (; code.size() < code_length; number /= code_letters.size()) code += code_letters[number % code_letters.size()];
  return code;
}

std::string with_dash(const std::string& code) {
  return fmt::format("{}-{}", code.substr(0, code_length / 2), code.substr(code_length / 2));
}

// Each try counts, so that codes cannot be guessed.
std::string typed_code(const Request& request, Hub& hub) {
  const std::string typed = request.json().at("code");
  spend_attempt(hub.database, tries_of_codes, request.person->handle);
  std::string code;
  for (const unsigned char c : typed) {
    if (c != '-' && std::isspace(c) == 0) code += static_cast<char>(std::toupper(c));
  }
  if (code.size() != code_length || code.find_first_not_of(code_letters) != std::string::npos) {
    throw HttpError(404, no_such_code);
  }
  return code;
}

std::optional<Row> find_question(Hub& hub, std::int64_t gate, const std::string& id) {
  return hub.database.query_one(
      "SELECT code, uid, person, confirmed_at, asked_at + make_interval(secs => $3) <= now() "
      "FROM confirmations WHERE gate = $1 AND id = $2",
      {gate, id, code_seconds});
}

void open_question(Hub& hub, std::int64_t gate, const std::string& id, const json& body) {
  const auto shown = [&](const char* name) { return grammar::printable(body.at(name).get<std::string>()); };
  spend_attempt(hub.database, new_codes, std::to_string(gate));
  hub.database.execute(
      "INSERT INTO confirmations (gate, id, code, uid, linux_user, command) VALUES ($1, $2, $3, $4, $5, $6) "
      "ON CONFLICT DO NOTHING",
      {gate, id, new_code(), body.at("uid").get<std::uint32_t>(), shown("user"), shown("command")});
}

Response ask_for_person(const Request& request, Hub& hub) {
  const json body = request.json();
  if (body.at("v") != confirmations_version) throw HttpError(400, "the hub is another version of Postern");
  const std::string id = body.at("id");
  if (audit::from_hex(id).value_or("").size() != confirmation_id_bytes) throw HttpError(400, "`id` is not an id");
  const CallingGate& gate = *request.gate;
  if (gate.owner) throw HttpError(409, fmt::format("this gate's runs belong to its owner, {}", *gate.owner));

  std::optional<Row> row = find_question(hub, gate.id, id);
  if (!row) {
    open_question(hub, gate.id, id, body);
    row = find_question(hub, gate.id, id);
  }
  if (!row) throw HttpError(503, "another run has drawn the same code; try again");
  const std::string code = with_dash(row->text(0));
  json answer{{"v", confirmations_version},
              {"state", row->boolean(4) ? "expired" : "waiting"},
              {"code", code},
              {"link", fmt::format("{}/#/confirm/{}", hub.url, code)}};
  if (!row->is_null(2)) {
    const Confirmation confirmation{id, gate.id, static_cast<std::uint32_t>(row->number(1)), row->text(2),
                                    row->time(3) + confirmation_lifetime};
    answer["state"] = "confirmed";
    answer["confirmation"] = sign_confirmation(confirmation, hub.keys.signing);
  }
  return json_response(answer);
}

json describe_question(Hub& hub, const std::string& code) {
  const std::optional<Row> row = hub.database.query_one(
      "SELECT gate, name, linux_user, uid, command, asked_at FROM confirmations JOIN gates ON gates.id = gate "
      "WHERE code = $1 AND person IS NULL AND asked_at + make_interval(secs => $2) > now() AND revoked_at IS NULL",
      {code, code_seconds});
  if (!row) throw HttpError(404, no_such_code);
  return {{"code", with_dash(code)},
          {"gate", row->number(0)},
          {"gate_name", row->text(1)},
          {"user", row->text(2)},
          {"uid", row->number(3)},
          {"command", row->text(4)},
          {"expires", policy::time_text(row->time(5) + code_lifetime)},
          {"hours", confirmation_lifetime.count()}};
}

Response look_up(const Request& request, Hub& hub) {
  return json_response(describe_question(hub, typed_code(request, hub)));
}

Response confirm(const Request& request, Hub& hub) {
  const std::string code = typed_code(request, hub);
  const json question = describe_question(hub, code);
  const std::uint64_t changed = hub.database.execute(
      "UPDATE confirmations SET person = $2, confirmed_at = now() WHERE code = $1 AND person IS NULL",
      {code, request.person->handle});
  if (changed == 0) throw HttpError(404, no_such_code);
  return json_response(question);
}

// A run may outlast its confirmation by far, and its requests still name it.
void forget_old_questions(Hub& hub) {
  hub.database.execute("DELETE FROM confirmations WHERE person IS NULL AND asked_at < now() - interval '1 hour'");
  hub.database.execute("DELETE FROM confirmations WHERE asked_at < now() - interval '1 year'");
}

}  // namespace

void add_confirmation_routes(Router& router) {
  const Members code{{"code", "As the run shows it; case, spaces and dashes are ignored"}};
  const Members question{{"code", "The code"},
                         {"gate", "The gate's id"},
                         {"gate_name", "Its name"},
                         {"user", "The Linux user"},
                         {"uid", "Their number"},
                         {"command", "What is to run"},
                         {"expires", "When the code ends"},
                         {"hours", "How long a confirmation lasts"}};
  router
      .add("POST", std::string(confirmations_target), Access::gate, small_body,
           "Ask for a person to confirm a Linux user's runs; repeat it for the answer", ask_for_person)
      .takes({{"v", "1"},
              {"id", "16 random bytes, in hex"},
              {"uid", "The Linux user's number"},
              {"user", "Their name"},
              {"command", "One line"}})
      .gives({{"state", "waiting, confirmed or expired"},
              {"code", "For the person"},
              {"link", "For the person"},
              {"confirmation", "Once confirmed: the hub's signed note"}});
  router.add("POST", "/api/v1/confirmations/lookup", Access::person, small_body, "The run that shows a code", look_up)
      .takes(code)
      .gives(question);
  router.add("POST", "/api/v1/confirmations/confirm", Access::person, small_body, "Answer for that run", confirm)
      .takes(code)
      .gives(question);
  router.every(std::chrono::hours(1), forget_old_questions);
}

}  // namespace postern::gateway::hub
