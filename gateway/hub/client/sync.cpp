#include "gateway/hub/client/sync.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <atomic>

#include <fmt/core.h>

#include "audit/os/file.h"
#include "audit/record/moment.h"
#include "audit/tree/hash.h"
#include "gateway/hub/protocol/enrolling.h"
#include "gateway/hub/protocol/layer.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view rules_path = "/api/v1/gate/rules";
constexpr std::chrono::seconds patience_at_start{2};

struct Answer {
  std::optional<HeldRules> offered;
  std::string problem;
  bool shuts_out = false;
};

// Damaged rules are as good as none: the hub sends them again.
std::optional<HeldRules> usable_rules(const Enrolment& enrolment) try {
  return read_held_rules(enrolment);
} catch (const std::runtime_error&) {
  return std::nullopt;
}

Answer ask(Client& client, const std::optional<HeldRules>& held, std::chrono::milliseconds patience) try {
  const std::string query = held ? fmt::format("?serial={}&digest={}", held->rules.serial,
                                               audit::Sha256().add(held->signed_text).finish().hex())
                                 : "";
  const Reply reply = client.call("GET", fmt::format("{}{}", rules_path, query), "", patience);
  if (!reply.ok()) return {.problem = reply.error(), .shuts_out = reply.status == 403};
  if (reply.status == 204 && held) return {};
  return {.offered = HeldRules{reply.body, open_rule_set(reply.body, client.enrolment().hub_key)}};
} catch (const Unreachable& error) {
  return {.problem = error.what()};
} catch (const std::runtime_error& error) {
  return {.problem = grammar::printable(fmt::format("the hub's rule set is refused: {}", error.what()))};
}

// Returns what is wrong with the offer. `serial_before` is what the gate had when it asked.
std::string take(const HeldRules& offered, std::uint64_t serial_before, const Enrolment& enrolment, Contact& contact) {
  const std::optional<HeldRules> held = usable_rules(enrolment);
  const std::uint64_t serial = offered.rules.serial;
  contact.serial = std::max(contact.serial, held ? held->rules.serial : 0);
  if (serial < serial_before) {
    return fmt::format("the hub's rule set {} is refused: it is older than this gate's, {}", serial, contact.serial);
  }
  if (serial < contact.serial) return {};  // Another process was quicker, and got a later one.
  if (held && serial == held->rules.serial) {
    if (held->signed_text == offered.signed_text) return {};
    return fmt::format("the hub's rule set {} is refused: this gate has another with that serial", serial);
  }
  audit::replace_file(rules_file(enrolment.folder()), offered.signed_text);
  audit::sync_folder(enrolment.folder());
  contact.serial = serial;
  return {};
}

void require_still_enrolled(const Enrolment& enrolment) {
  const std::optional<Enrolment> now = read_enrolment(enrolment.state);
  if (!now || now->hub_key != enrolment.hub_key || now->gate != enrolment.gate) {
    throw std::runtime_error("this gate has logged out");
  }
}

class StoredRules final : public policy::HubSource {
 public:
  explicit StoredRules(Enrolment enrolment) : enrolment_(std::move(enrolment)) {}

  fs::path file() const override { return rules_file(enrolment_.folder()); }

  policy::HubText read() const override {
    // In this order, since a sync writes the rules first.
    const std::uint64_t highest = read_contact(enrolment_).value_or(Contact()).serial;
    RuleSet rules = read_rules(enrolment_);
    if (rules.serial < highest) {
      throw std::runtime_error(
          fmt::format("{} holds rule set {}, and this gate has had {}\n`postern login` gets the hub's rules again.",
                      file().string(), rules.serial, highest));
    }
    last_serial_ = rules.serial;
    return layer_of(std::move(rules));
  }

  std::uint64_t last_serial() const override { return last_serial_; }

 private:
  Enrolment enrolment_;
  mutable std::atomic<std::uint64_t> last_serial_ = 0;
};

}  // namespace

HeldRules fetch_first_rules(Client& client) {
  Answer answer = ask(client, std::nullopt, Client::usual_patience);
  if (!answer.offered) throw std::runtime_error(answer.problem);
  return std::move(*answer.offered);
}

Contact sync(Client& client, std::chrono::milliseconds patience, const std::function<bool()>& keeps_result) {
  const Enrolment& enrolment = client.enrolment();
  const policy::Time began = policy::now();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const std::uint64_t highest = read_contact(enrolment).value_or(Contact()).serial;
  const std::optional<HeldRules> held = usable_rules(enrolment);
  const std::uint64_t held_serial = held ? held->rules.serial : 0;
  Answer answer = ask(client, held_serial >= highest ? held : std::nullopt, patience);
  if (!keeps_result()) return {};

  const audit::File folder(enrolment.folder(), O_RDONLY | O_DIRECTORY);
  folder.lock(LOCK_EX);
  require_still_enrolled(enrolment);
  Contact contact = read_contact(enrolment).value_or(Contact{.serial = held_serial});
  if (answer.offered) answer.problem = take(*answer.offered, std::max(highest, held_serial), enrolment, contact);
  contact.tried = began;
  if (answer.problem.empty()) contact.answered = began;
  // Only the hub's own word lets a gate back in.
  if (answer.problem.empty() || answer.shuts_out || !contact.is_shut_out) {
    contact.problem = answer.problem;
    contact.is_shut_out = answer.shuts_out;
  }
  write_contact(enrolment, contact, enrolment.folder());
  folder.lock(LOCK_UN);
  // Asking again tells the hub what the gate holds now. Its next check may be days away.
  if (answer.offered && answer.problem.empty()) ask(client, answer.offered, time_until(deadline));
  return contact;
}

std::chrono::milliseconds until_next_sync(const std::optional<Contact>& contact) {
  if (!contact) return {};
  const auto now = audit::moment_now();
  const auto left = contact->tried + sync_interval - now;
  return left.count() < 0 || left > sync_interval ? std::chrono::milliseconds() : left;
}

std::shared_ptr<const policy::HubSource> open_rule_source(const fs::path& state) {
  std::optional<Enrolment> enrolment = read_enrolment(state);
  if (!enrolment) return nullptr;
  if (until_next_sync(read_contact(*enrolment)).count() == 0) {
    Client client(*enrolment);
    sync(client, patience_at_start);
  }
  return std::make_shared<const StoredRules>(std::move(*enrolment));
}

std::optional<Refusal> find_lockout(const fs::path& state) {
  const std::optional<Enrolment> enrolment = read_enrolment(state);
  return enrolment ? lockout_of(read_contact(*enrolment), policy::now()) : std::nullopt;
}

}  // namespace postern::gateway::hub
