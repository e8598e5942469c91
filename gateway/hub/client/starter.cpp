#include "gateway/hub/client/starter.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/os/file.h"
#include "gateway/approvals/view/masking.h"
#include "gateway/credentials/secret.h"
#include "gateway/evidence/secret_fields.h"
#include "gateway/gate/gate.h"
#include "gateway/hub/client/client.h"
#include "gateway/hub/client/sync.h"
#include "gateway/hub/protocol/confirmation.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/shell/programs/paths.h"
#include "sandbox/environment.h"
#include "sandbox/os/signals.h"
#include "sandbox/os/user.h"

namespace postern::gateway::hub {
namespace {

using grammar::BadValue;
using Json = nlohmann::json;

constexpr std::chrono::milliseconds poll_interval{400};
constexpr std::size_t max_command_bytes = 1000;

std::filesystem::path kept_file(const Enrolment& enrolment) {
  return enrolment.folder() / fmt::format("confirmation-{}", ::getuid());
}

std::optional<Confirmation> for_this_user(std::string_view signed_text, const Enrolment& enrolment) {
  std::optional<Confirmation> opened = open_confirmation(signed_text, enrolment.hub_key);
  if (!opened || opened->gate != enrolment.gate || opened->uid != ::getuid()) return std::nullopt;
  return opened;
}

std::optional<Confirmation> kept_confirmation(const Enrolment& enrolment) {
  std::optional<Confirmation> kept = for_this_user(audit::read_if_there(kept_file(enrolment)).value_or(""), enrolment);
  if (!kept || kept->until <= policy::now()) return std::nullopt;
  return kept;
}

Confirmation keep(const std::string& signed_text, const Enrolment& enrolment) {
  const std::optional<Confirmation> confirmation = for_this_user(signed_text, enrolment);
  if (!confirmation) throw std::runtime_error("the hub's confirmation is not for this user on this gate");
  const audit::File turn(enrolment.folder() / "confirmation.lock", O_RDWR | O_CREAT, 0600);
  turn.lock(LOCK_EX);
  audit::replace_file(kept_file(enrolment), signed_text, 0600);
  return *confirmation;
}

// The caller's shell may have put a credential into a word, and no policy has said yet which variables hold one.
std::string without_values_of(const sandbox::Variables& variables, std::string word) {
  for (const auto& [name, value] : variables) {
    std::error_code no_path;
    if (value.size() < min_secret_bytes || std::filesystem::exists(value, no_path)) continue;
    word = policy::shell::programs::replace_all(word, value, fmt::format("${}", name));
  }
  return word;
}

std::string shown_command(const std::vector<std::string>& command) {
  const sandbox::Variables variables = sandbox::this_process_variables();
  std::string text;
  std::string_view previous;
  for (const std::string& given : command) {
    const std::string word = without_values_of(variables, given);
    if (!text.empty()) text += ' ';
    text += is_secret_argument(previous, word) ? mask(word) : with_secrets_masked(without_credentials(word));
    previous = given;
  }
  return grammar::printable(grammar::shortened(text, max_command_bytes));
}

// The first call opens the question, and the same call again asks what has become of it.
class Question {
 public:
  Question(const Enrolment& enrolment, const std::vector<std::string>& command)
      : client_(enrolment),
        user_(grammar::printable(sandbox::user_label(::getuid()))),
        body_({{"v", confirmations_version},
               {"id", audit::to_hex(audit::random_bytes(confirmation_id_bytes))},
               {"uid", ::getuid()},
               {"user", user_},
               {"command", shown_command(command)}}) {}

  Confirmation ask() {
    show_link();
    const Enrolment& enrolment = client_.enrolment();
    const auto deadline = std::chrono::steady_clock::now() + code_lifetime;
    while (std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(poll_interval);
      // A caller may have blocked them already.
      if (sandbox::is_pending(SIGINT) || sandbox::is_pending(SIGTERM) || sandbox::is_pending(SIGHUP)) {
        throw std::runtime_error("the run was not confirmed");
      }
      // Another run that waited beside this one may have been confirmed.
      if (const std::optional<Confirmation> kept = kept_confirmation(enrolment)) return *kept;
      const Json answer = poll();
      if (answer.at("state") == "confirmed") return keep(answer.at("confirmation"), enrolment);
      if (answer.at("state") == "expired") break;
    }
    throw BadValue(fmt::format("nobody confirmed the run within {} minutes", code_lifetime.count()),
                   "start it again for a new code");
  }

 private:
  void show_link() try {
    const Json opened = client_.post(confirmations_target, body_).json();
    say_on_stderr(
        fmt::format("a person must confirm the runs of {} on this gate. Open\n  {}\n"
                    "and click Confirm if it shows the code {}. Waiting...",
                    user_, grammar::printable(opened.at("link").get<std::string>()),
                    grammar::printable(opened.at("code").get<std::string>())));
  } catch (const Unreachable& error) {
    throw BadValue(fmt::format("a person must confirm this run at the hub, which cannot be reached: {}", error.what()),
                   "try again later");
  }

  Json poll() try { return client_.post(confirmations_target, body_).json(); } catch (const Unreachable&) {
    return {{"state", "waiting"}};
  }

  Client client_;
  std::string user_;
  Json body_;
};

Confirmation confirmation_for(const Enrolment& enrolment, const std::vector<std::string>& command) {
  if (const std::optional<Confirmation> kept = kept_confirmation(enrolment)) return *kept;
  Confirmation confirmation = Question(enrolment, command).ask();
  say_on_stderr(grammar::printable(
      fmt::format("confirmed by {}, until {}", confirmation.person, policy::time_text(confirmation.until))));
  // The wait may have been long, and a sandbox keeps the file rules that it starts with.
  Client client(enrolment);
  sync(client, Client::usual_patience);
  return confirmation;
}

}  // namespace

RequesterClaim with_starter(RequesterClaim claim, const policy::Places& places,
                            const std::vector<std::string>& command) {
  const std::optional<Enrolment> enrolment = places.hub ? read_enrolment(places.state) : std::nullopt;
  if (!enrolment) return claim;
  if (claim.name || claim.key_file) {
    throw BadValue("on a gate that is logged in, the hub says whose run this is", "leave out --as and --key");
  }
  HubStart start{.gate = enrolment->name};
  std::string person = enrolment->owner.value_or("");
  if (!enrolment->owner) {
    const Confirmation confirmation = confirmation_for(*enrolment, command);
    start.confirmation = confirmation.id;
    person = confirmation.person;
  }
  claim.confirmed = Requester{.name = std::move(person), .hub = std::move(start)};
  return claim;
}

}  // namespace postern::gateway::hub
