#include <csignal>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/credential_flags.h"
#include "cli/gate_flags.h"
#include "cli/listening.h"
#include "cli/policy_flags.h"
#include "gateway/gate/enforcement.h"
#include "gateway/hub/client/dispatch.h"
#include "gateway/proxy/io/socket.h"
#include "gateway/proxy/tls/kept_authority.h"
#include "gateway/witness/courier.h"
#include "grammar/text/text.h"
#include "sandbox/os/signals.h"

namespace postern::cli {
namespace {

constexpr gateway::Wall wall = gateway::Wall::proxy_only;

struct ProxyFlags {
  PolicyFlags policy;
  GateFlags gate;
  CredentialFlags credentials;
  std::optional<std::string> listen;
  bool prints_certificate = false;
};

void record_or_throw(gateway::Recorder& recorder, gateway::Record record) {
  const gateway::Recorded recorded = recorder.append_and_wait(std::move(record));
  if (const auto* failure = std::get_if<gateway::WriteFailure>(&recorded)) {
    throw std::runtime_error("the evidence log cannot be written: " + failure->cause);
  }
}

void announce(const gateway::SocketAddress& address, const gateway::Vault* vault) {
  if (policy::classify(address.address) != policy::AddressClass::loopback) {
    gateway::say_on_stderr("warning: the proxy asks for no password, and this address is not only this machine's");
  }
  fmt::print("listening on {}:{}\n", policy::Host(address.address).text(), address.port);
  if (vault != nullptr) {
    for (const gateway::Secret& secret : vault->secrets()) fmt::print("{}={}\n", secret.name, secret.placeholder);
  }
  std::fflush(stdout);
}

int print_certificate(const ProxyFlags& flags) {
  fmt::print("{}", gateway::KeptAuthority::in(flags.policy.places().state).authority->certificate());
  return exit_status::fine;
}

int serve(const ProxyFlags& flags) {
  const sandbox::SignalQueue ending_signals({SIGINT, SIGTERM});
  sandbox::block_signals({SIGPIPE});  // Nobody may be reading stderr.
  const gateway::SocketAddress wanted = listening_address(flags.listen);
  gateway::ProxyOptions options = flags.gate.proxy_options();
  const policy::Places places = flags.policy.places();
  const std::vector<std::string> command{"postern", "proxy"};
  gateway::RequesterClaim requester = flags.gate.requester(places, command);
  policy::Loaded loaded = load_policy(places, flags.gate.quiet() ? Warnings::hidden : Warnings::shown);
  gateway::GateOptions gate_options = flags.gate.gate_options("proxy", wall, std::move(requester));
  const auto vault = options.vault = flags.credentials.take_values(loaded, gate_options);

  gateway::Recorder recorder(places.state);
  const gateway::KeptAuthority kept = gateway::KeptAuthority::in(places.state);
  options.authority = kept.authority;
  const gateway::Courier courier(places.state, *loaded.policy, gateway::say_on_stderr);
  const gateway::hub::Dispatch dispatch(places.state, gateway::say_on_stderr);
  gateway::Gate gate(recorder, places, loaded, std::move(gate_options));
  sandbox::Fd listener = gateway::listen_on(wanted);
  const gateway::SocketAddress address = gateway::SocketAddress::local_to(listener.get());
  record_or_throw(recorder, gateway::StartRecord{.agent = gate.agent(),
                                                 .command = command,
                                                 .workspace = places.roots.workspace,
                                                 .backend = "proxy",
                                                 .policy = gate.first_policy(),
                                                 .enforced_by = gateway::enforcers(*loaded.policy, wall),
                                                 .requester = gate.requester()});
  {
    const gateway::Proxy proxy(gate, std::move(listener), std::move(options));
    if (!flags.gate.quiet()) {
      gateway::say_on_stderr("HTTPS clients must trust " + grammar::printable(kept.certificate_file.string()));
    }
    announce(address, vault.get());
    ending_signals.next();
  }
  gate.end_approvals();
  std::fputs(gate.summary().c_str(), stderr);
  record_or_throw(recorder, gateway::EndRecord{.exit_status = exit_status::fine});
  return exit_status::fine;
}

}  // namespace

void add_proxy(Command& postern) {
  const auto flags = std::make_shared<ProxyFlags>();
  Command& command = postern.subcommand("proxy", "Serve the gate as an HTTP and SOCKS5 proxy, without a sandbox");
  command.option("--listen", "ADDRESS:PORT", flags->listen, "Where to listen; port 0 takes a free one");
  command.flag("--print-ca", flags->prints_certificate, "Print the certificate that HTTPS clients must trust, and end");
  flags->policy.add_to(command);
  flags->gate.add_to(command);
  flags->credentials.add_to(command);
  command.footer("Example:\n  postern proxy --listen 127.0.0.1:3128 --policy ci.gate").runs([flags] {
    return flags->prints_certificate ? print_certificate(*flags) : serve(*flags);
  });
}

}  // namespace postern::cli
