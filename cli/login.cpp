#include "gateway/hub/client/login.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "gateway/hub/client/dispatch.h"
#include "gateway/hub/client/sync.h"
#include "gateway/hub/protocol/enrolling.h"
#include "grammar/text/text.h"
#include "policy/load/load.h"

namespace postern::cli {
namespace {

namespace hub = gateway::hub;

struct Options {
  std::optional<std::string> url;
  std::optional<std::string> token;
  std::optional<std::string> name;
  bool json = false;
};

std::string given_token(const Options& options) {
  if (options.token) return *options.token;
  if (const char* const variable = std::getenv("POSTERN_HUB_TOKEN")) return variable;
  if (::isatty(STDIN_FILENO) == 1) std::fputs("Token: ", stderr);
  std::string line;
  for (int c = std::getchar(); c != EOF && c != '\n' && line.size() < 1024; c = std::getchar()) {
    line += static_cast<char>(c);
  }
  if (line.empty()) {
    throw std::runtime_error(
        "a token is needed, in --token, in POSTERN_HUB_TOKEN or on standard input\n"
        "An administrator makes one with `postern hub token`.");
  }
  return line;
}

int show(const hub::Enrolment& enrolment, const hub::Contact& contact, bool json) {
  const std::optional<gateway::Refusal> lockout = hub::lockout_of(contact, policy::now());
  if (json) {
    print_json({{"url", enrolment.url},
                {"gate", enrolment.gate},
                {"name", enrolment.name},
                {"owner", optional_text(enrolment.owner.value_or(""))},
                {"hub_key", enrolment.hub_key.text()},
                {"witness_key", enrolment.witness_key.text()},
                {"serial", contact.serial},
                {"synced", policy::time_text(contact.answered)},
                {"problem", optional_text(contact.problem)},
                {"refuses_everything", lockout.has_value()}});
  } else {
    fmt::print("Logged in to {} as gate {}, {}\n", enrolment.url, enrolment.gate, grammar::printable(enrolment.name));
    if (enrolment.owner) fmt::print("Owner      {}\n", grammar::printable(*enrolment.owner));
    fmt::print("Hub's key  {}\nRule set   {}, synced at {}\n", enrolment.hub_key.text(), contact.serial,
               policy::time_text(contact.answered));
    if (!contact.problem.empty()) fmt::print("Problem    {}\n", contact.problem);
    if (lockout) fmt::print("Every request is refused.\n");
  }
  return contact.problem.empty() ? exit_status::fine : exit_status::findings;
}

int login(const Options& options) {
  const std::filesystem::path state = policy::find_state_folder();
  if (options.url) {
    const std::string url = hub::parse_hub_url(*options.url);
    hub::log_in(state, url, audit::clean_text(given_token(options)), options.name);
  } else if (options.token || options.name) {
    throw std::runtime_error("name the hub, as in: postern login https://hub.example.com");
  }
  const std::optional<hub::Enrolment> enrolment = hub::read_enrolment(state);
  if (!enrolment) throw std::runtime_error("this gate is not logged in\nRun: postern login https://hub.example.com");
  hub::Client client(*enrolment);
  return show(*enrolment, hub::sync(client, hub::Client::usual_patience), options.json);
}

int logout(bool json) {
  if (const std::optional<std::string> problem = hub::upload_before_leaving(policy::find_state_folder())) {
    fmt::print(stderr, "postern: warning: the log is not uploaded: {}\n", *problem);
  }
  const std::optional<std::string> problem = hub::log_out(policy::find_state_folder());
  if (json) {
    print_json({{"problem", optional_text(problem.value_or(""))}});
    return exit_status::fine;
  }
  print_exactly("Logged out. Agents that are still running are refused everything; start them again.\n");
  if (problem) {
    fmt::print(stderr, "postern: the hub was not told: {}\n  Ask an administrator to revoke this gate.\n",
               grammar::printable(*problem));
  }
  return exit_status::fine;
}

}  // namespace

void add_login(Command& postern) {
  const auto options = std::make_shared<Options>();
  postern.subcommand("login", "Enrol this gate with a hub; without a URL, sync now and say how it stands")
      .operand("URL", options->url, "The hub")
      .option("--token", "TOKEN", options->token, "The one-time token (default: $POSTERN_HUB_TOKEN, or standard input)")
      .option("--name", "NAME", options->name, "The gate's name, unless the token has one (default: this machine's)")
      .flag("--json", options->json, "Print JSON")
      .footer(
          "Example: postern login https://hub.example.com < token.txt\n"
          "Exit status: 0 in sync, 1 logged in but not in sync, 2 not logged in.")
      .runs([options] { return login(*options); });
}

void add_logout(Command& postern) {
  const auto json = std::make_shared<bool>();
  postern.subcommand("logout", "Leave the hub, and drop its rules")
      .flag("--json", *json, "Print JSON")
      .footer("Example: postern logout")
      .runs([json] { return logout(*json); });
}

}  // namespace postern::cli
