#include "gateway/hub/client/stored.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/os/file.h"
#include "gateway/hub/protocol/call.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int contact_version = 1;

std::string label_of(const Enrolment& enrolment) {
  return fmt::format("{} {}", enrolment.hub_key.label(), enrolment.gate);
}

Refusal unavailable(std::string cause, std::string next_step) {
  return {.kind = Refusal::Kind::hub_unavailable, .cause = std::move(cause), .next_step = std::move(next_step)};
}

}  // namespace

fs::path rules_file(const fs::path& folder) { return folder / "rules"; }

fs::path contact_file(const fs::path& folder) { return folder / "contact.json"; }

std::optional<Contact> read_contact(const Enrolment& enrolment) try {
  const json saved = audit::as_json(audit::File::open_regular(contact_file(enrolment.folder())).read_small());
  if (saved.at("v") != contact_version || saved.at("enrolment") != label_of(enrolment)) return std::nullopt;
  return Contact{.tried = policy::parse_time(saved.at("tried").get<std::string>()),
                 .answered = policy::parse_time(saved.at("answered").get<std::string>()),
                 .serial = saved.at("serial"),
                 .problem = grammar::printable(saved.at("problem").get<std::string>()),
                 .is_shut_out = saved.at("shut_out")};
} catch (const std::exception&) {
  return std::nullopt;
}

void write_contact(const Enrolment& enrolment, const Contact& contact, const fs::path& folder) {
  const json saved{{"v", contact_version},
                   {"enrolment", label_of(enrolment)},
                   {"tried", policy::time_text(contact.tried)},
                   {"answered", policy::time_text(contact.answered)},
                   {"serial", contact.serial},
                   {"problem", contact.problem},
                   {"shut_out", contact.is_shut_out}};
  audit::replace_file(contact_file(folder), saved.dump() + '\n');
}

std::optional<Refusal> lockout_of(const std::optional<Contact>& contact, policy::Time now) {
  if (!contact) {
    return unavailable("this gate has logged out of its hub, or has lost its record of the last sync",
                       "Nothing was done. A person must start the agent again.");
  }
  if (contact->is_shut_out) {
    return unavailable(contact->problem, "Nothing was done. A person must enrol the gate again, with a new token.");
  }
  // A clock that was set back must not make the rules last longer.
  if (now - contact->answered < max_silence && contact->answered - now <= max_clock_difference) return std::nullopt;
  return unavailable(
      fmt::format("this gate last synced with its hub at {}, and its rules last {} hours",
                  policy::time_text(contact->answered), max_silence.count()),
      "Nothing was done. Try again once the gate reaches the hub; `postern login` says why it does not.");
}

}  // namespace postern::gateway::hub
