#include "gateway/witness/witness.h"

#include <csignal>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/audit/audit.h"
#include "cli/json_output.h"
#include "cli/listening.h"
#include "gateway/gate/gate.h"
#include "policy/load/load.h"
#include "sandbox/os/signals.h"

namespace postern::cli {
namespace {

struct Options {
  std::optional<std::string> listen;
  std::vector<std::string> logs;
  bool key = false;
  bool json = false;
};

int print_key(bool json) {
  const std::string key = gateway::Witness(policy::find_state_folder(), {}).key().text();
  json ? print_json({{"key", key}}) : print_exactly(key + '\n');
  return exit_status::fine;
}

int serve(const Options& options) {
  const gateway::SocketAddress wanted = listening_address(options.listen);
  if (options.logs.empty()) {
    throw std::runtime_error(
        "say which log to witness\nPass --log with the output of `postern audit key` on its machine.");
  }
  std::vector<audit::VerifierKey> logs;
  logs.reserve(options.logs.size());
  for (const std::string& given : options.logs) logs.push_back(read_key_flag("--log", given));

  const sandbox::SignalQueue ending_signals({SIGINT, SIGTERM});
  sandbox::block_signals({SIGPIPE});  // Nobody may be reading stderr.
  const gateway::Witness witness(policy::find_state_folder(), std::move(logs));
  const sandbox::Fd listener = gateway::listen_on(wanted);
  const gateway::SocketAddress bound = gateway::SocketAddress::local_to(listener.get());
  const std::string address = fmt::format("{}:{}", policy::Host(bound.address).text(), bound.port);
  options.json ? print_json({{"address", address}, {"key", witness.key().text()}})
               : print_exactly(fmt::format("listening on {}\nkey {}\n", address, witness.key().text()));
  witness.serve(listener, ending_signals.fd(), gateway::say_on_stderr);
  return exit_status::fine;
}

}  // namespace

void add_audit_witness(Command& parent) {
  const auto options = std::make_shared<Options>();
  parent.subcommand("witness", "Cosign another machine's checkpoints, and refuse a fork or a rollback")
      .option("--listen", "ADDRESS:PORT", options->listen, "Where to listen; port 0 takes a free one")
      .option("--log", "KEY", options->logs, "The key of a log to witness, or a file with it; repeatable")
      .flag("--key", options->key, "Only print this witness's key, for `postern audit verify --witness`")
      .flag("--json", options->json, "Print JSON")
      .footer("Example:\n  postern audit witness --listen 127.0.0.1:7380 --log log.key")
      .runs([options] {
        if (options->key && options->listen)
          throw std::runtime_error("--key only prints a key; name a log's with --log");
        return options->key ? print_key(options->json) : serve(*options);
      });
}

}  // namespace postern::cli
