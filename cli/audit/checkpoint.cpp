#include <algorithm>
#include <csignal>
#include <future>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/store/log_reader.h"
#include "cli/audit/audit.h"
#include "cli/json_output.h"
#include "cli/policy_flags.h"
#include "gateway/witness/client.h"
#include "grammar/text/text.h"
#include "policy/ir/setting.h"
#include "sandbox/os/signals.h"

namespace postern::cli {
namespace {

struct Options {
  bool send = false;
  std::vector<std::string> to;
  PolicyFlags policy;
  bool json = false;
};

std::vector<std::string> witnesses_of(const Options& options) {
  std::vector<std::string> witnesses = options.to;
  if (options.send) {
    const policy::Loaded loaded = load_policy(options.policy.places());
    std::ranges::copy(loaded.policy->settings().list(policy::Setting::evidence_witness), std::back_inserter(witnesses));
    if (witnesses.empty()) {
      throw std::runtime_error("the policy names no witness\nAdd `set evidence.witness = URL`, or pass --to URL.");
    }
  }
  return std::get<std::vector<std::string>>(policy::parse_setting(policy::Setting::evidence_witness, witnesses));
}

std::vector<gateway::Cosigning> ask_all(const audit::LogFolder& log, const std::vector<std::string>& witnesses) {
  if (!witnesses.empty()) sandbox::block_signals({SIGPIPE});
  std::vector<std::future<gateway::Cosigning>> calls;
  calls.reserve(witnesses.size());
  for (const std::string& url : witnesses)
    calls.push_back(std::async(std::launch::async, gateway::get_cosigned, log, url));
  std::vector<gateway::Cosigning> answers;
  answers.reserve(calls.size());
  for (auto& call : calls) answers.push_back(call.get());
  return answers;
}

int print_checkpoint(const Options& options) {
  const std::vector<std::string> witnesses = witnesses_of(options);
  const audit::LogFolder log = started_log();
  int status = exit_status::fine;
  nlohmann::json answers = nlohmann::json::array();
  for (const auto& [witness, size, problem] : ask_all(log, witnesses)) {
    answers.push_back({{"url", witness}, {"size", size}, {"problem", optional_text(problem.value_or(""))}});
    if (!problem) continue;
    status = exit_status::findings;
    fmt::print(stderr, "postern: the witness {} did not cosign: {}\n", grammar::printable(witness), *problem);
  }

  audit::LogReader reader(log);
  const audit::VerifierKey key = log.read_key_of(reader.checkpoint()).verifier();
  const audit::TreeHead head = reader.signed_head(key);
  const std::string checkpoint = reader.cosigned_checkpoint().note().bytes();
  if (options.json) {
    print_json({{"origin", key.name()},
                {"size", head.size},
                {"root", head.root.base64()},
                {"checkpoint", checkpoint},
                {"witnesses", answers}});
  } else {
    print_exactly(checkpoint);
  }
  return status;
}

}  // namespace

void add_audit_checkpoint(Command& parent) {
  const auto options = std::make_shared<Options>();
  Command& command = parent.subcommand("checkpoint", "Print the log's latest signed checkpoint");
  command.flag("--send", options->send, "First have the policy's witnesses cosign it")
      .option("--to", "URL", options->to, "First have this witness cosign it; repeatable");
  options->policy.add_to(command);
  command.flag("--json", options->json, "Print JSON")
      .footer(
          "Keep it on another machine. `postern audit verify --previous FILE` then shows a rewrite or a cut tail.\n"
          "Exit status: 1 if a witness did not cosign.\n\n"
          "Example:\n  postern audit checkpoint > monday.checkpoint")
      .runs([options] { return print_checkpoint(*options); });
}

}  // namespace postern::cli
