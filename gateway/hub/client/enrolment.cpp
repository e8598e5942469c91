#include "gateway/hub/client/enrolment.h"

#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/os/file.h"
#include "gateway/hub/client/stored.h"
#include "gateway/hub/protocol/enrolling.h"

namespace postern::gateway::hub {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int enrolment_version = 1;
constexpr std::string_view enrolment_name = "enrolment.json";

}  // namespace

fs::path hub_folder(const fs::path& state) { return state / "hub"; }

fs::path Enrolment::folder() const { return hub_folder(state); }

std::optional<Enrolment> read_enrolment(const fs::path& state) {
  // The folder comes and goes in one step, so a file that is missing from it is damage.
  if (std::error_code unseen; !fs::exists(hub_folder(state), unseen)) return std::nullopt;
  const fs::path file = hub_folder(state) / enrolment_name;
  try {
    const json saved = audit::as_json(audit::File::open_regular(file).read_small());
    if (saved.at("v") != enrolment_version) throw std::runtime_error("a later Postern wrote it");
    const json& owner = saved.at("owner");
    return Enrolment{
        .state = state,
        .url = parse_hub_url(saved.at("url").get<std::string>()),
        .gate = saved.at("gate"),
        .name = saved.at("name"),
        .owner = owner.is_null() ? std::nullopt : std::optional(owner.get<std::string>()),
        .hub_key = audit::VerifierKey::parse(saved.at("hub_key").get<std::string>()),
        .witness_key = audit::VerifierKey::parse(saved.at("witness_key").get<std::string>(), audit::KeyUse::witness)};
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("cannot use {}: {}\nRun `postern logout`, and log in with a new token.",
                                         file.string(), error.what()));
  }
}

void write_enrolment(const Enrolment& enrolment, const fs::path& folder) {
  const json saved{{"v", enrolment_version},
                   {"url", enrolment.url},
                   {"gate", enrolment.gate},
                   {"name", enrolment.name},
                   {"owner", enrolment.owner ? json(*enrolment.owner) : json()},
                   {"hub_key", enrolment.hub_key.text()},
                   {"witness_key", enrolment.witness_key.text()}};
  audit::replace_file(folder / enrolment_name, saved.dump() + '\n');
}

RuleSet read_rules(const Enrolment& enrolment) { return read_held_rules(enrolment).rules; }

HeldRules read_held_rules(const Enrolment& enrolment) {
  const fs::path file = rules_file(enrolment.folder());
  try {
    HeldRules held;
    audit::File::open_regular(file).read([&](std::string_view piece) {
      held.signed_text += piece;
      if (held.signed_text.size() > max_rule_set_bytes) throw std::runtime_error("it is too large");
    });
    held.rules = open_rule_set(held.signed_text, enrolment.hub_key);
    return held;
  } catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("cannot use {}: {}\n`postern login` gets the hub's rules again.", file.string(), error.what()));
  }
}

}  // namespace postern::gateway::hub
