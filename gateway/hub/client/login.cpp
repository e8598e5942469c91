#include "gateway/hub/client/login.h"

#include <unistd.h>

#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/os/file.h"
#include "audit/store/log_folder.h"
#include "gateway/hub/client/sync.h"
#include "gateway/hub/client/transport.h"
#include "gateway/hub/protocol/enrolling.h"

namespace postern::gateway::hub {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string machine_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 && is_gate_name(name.data()) ? name.data() : "gate";
}

fs::path draft_path(const fs::path& state) { return state / ("hub.draft-" + audit::to_hex(audit::random_bytes(8))); }

Enrolment meet(const fs::path& state, const std::string& url) try {
  RawReply raw = Transport(url).exchange({.method = "GET", .target = "/api/v1/keys"}, "", Client::usual_patience);
  const json keys = Reply{raw.head.status, std::move(raw.body)}.json();
  return {.state = state,
          .url = url,
          .hub_key = audit::VerifierKey::parse(keys.at("key").get<std::string>()),
          .witness_key = audit::VerifierKey::parse(keys.at("witness_key").get<std::string>(), audit::KeyUse::witness)};
} catch (const std::exception& error) {
  throw std::runtime_error(fmt::format("cannot reach a hub at {}: {}", url, error.what()));
}

void store(const Enrolment& enrolment, const HeldRules& held) {
  const audit::DraftFolder draft(draft_path(enrolment.state));
  write_enrolment(enrolment, draft.path());
  audit::replace_file(rules_file(draft.path()), held.signed_text);
  write_contact(enrolment, {policy::now(), policy::now(), held.rules.serial}, draft.path());
  audit::sync_folder(draft.path());
  fs::rename(draft.path(), enrolment.folder());
  audit::sync_folder(enrolment.state);
}

std::optional<std::string> say_goodbye(const fs::path& state) try {
  const Reply reply = Client(read_enrolment(state).value()).post("/api/v1/gate/logout", json::object());
  // A gate that is shut out has nothing to tell.
  return reply.ok() || reply.status == 403 ? std::nullopt : std::optional(reply.error());
} catch (const std::exception& error) {
  const std::string cause = error.what();
  return cause.substr(0, cause.find('\n'));
}

}  // namespace

Enrolment log_in(const fs::path& state, const std::string& url, const std::string& token,
                 const std::optional<std::string>& name) {
  if (audit::is_there(hub_folder(state))) {
    throw std::runtime_error("this gate is logged in already\nRun `postern logout` first.");
  }
  if (!is_token(token)) {
    throw std::runtime_error("that is not a whole token\nAn administrator makes one with `postern hub token`.");
  }
  Enrolment enrolment = meet(state, parse_hub_url(url));
  if (!token_names(token, enrolment.hub_key, enrolment.witness_key)) {
    throw std::runtime_error(fmt::format(
        "the token is for another hub than the one at {}, so it was not sent\nCheck the URL.", enrolment.url));
  }
  const audit::LogFolder log(state);
  log.create_if_missing();
  const json request{
      {"token", token}, {"name", name.value_or(machine_name())}, {"key", log.read_key().verifier().text()}};
  const json answer = Client(enrolment).post("/api/v1/gate/login", request).json();
  enrolment.gate = answer.at("gate");
  enrolment.name = answer.at("name");
  if (!answer.at("owner").is_null()) enrolment.owner = answer.at("owner").get<std::string>();
  Client client(enrolment);
  store(enrolment, fetch_first_rules(client));
  return enrolment;
}

std::optional<std::string> log_out(const fs::path& state) {
  if (!audit::is_there(hub_folder(state))) throw std::runtime_error("this gate is not logged in");
  std::optional<std::string> problem = say_goodbye(state);
  const audit::DraftFolder bin(draft_path(state));
  fs::rename(hub_folder(state), bin.path() / "hub");
  audit::sync_folder(state);
  return problem;
}

}  // namespace postern::gateway::hub
