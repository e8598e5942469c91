#include <malloc.h>

#include <csignal>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/hub/commands.h"
#include "cli/json_output.h"
#include "cli/listening.h"
#include "gateway/hub/protocol/enrolling.h"
#include "gateway/hub/server/http/server.h"
#include "gateway/hub/server/routes.h"
#include "sandbox/os/descriptor_limit.h"
#include "sandbox/os/signals.h"

namespace postern::cli {
namespace {

namespace server = gateway::hub;

struct Options {
  DatabaseFlag database;
  std::optional<std::string> listen;
  std::optional<std::string> url;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  std::vector<std::string> proxies;
  bool json = false;
};

void check_exposure(const Options& options, const gateway::SocketAddress& address) {
  if (options.certificate.has_value() != options.key.has_value()) {
    throw std::runtime_error("--tls-certificate and --tls-key go together");
  }
  const bool is_local = policy::classify(address.address) == policy::AddressClass::loopback;
  const bool has_tls = options.certificate || !options.proxies.empty();
  if (!is_local && !has_tls) {
    throw std::runtime_error(
        "off loopback, a hub needs TLS\n"
        "Pass --tls-certificate and --tls-key, or name the proxy that ends TLS with --behind-proxy.");
  }
  if (options.url ? has_tls && !server::parse_hub_url(*options.url).starts_with("https:")
                  : !is_local || !options.proxies.empty()) {
    throw std::runtime_error("say where people and gates reach this hub, as in --url https://hub.example.com");
  }
}

server::Listener open_listener(const Options& options) {
  if (!options.listen) throw std::runtime_error("say where to listen, as in --listen 127.0.0.1:8400");
  const gateway::SocketAddress wanted = listening_address(options.listen);
  check_exposure(options, wanted);
  server::Listener listener;
  for (const std::string& given : options.proxies) {
    const std::optional<policy::IpRange> range = policy::IpRange::parse(given);
    if (!range) throw std::runtime_error(fmt::format("--behind-proxy {}: that is no IP address or range", given));
    listener.proxies.push_back(*range);
  }
  if (options.certificate) listener.tls = server::server_tls(*options.certificate, *options.key);
  listener.socket = gateway::listen_on(wanted);
  return listener;
}

int serve(const Options& options) {
  const sandbox::SignalQueue ending_signals({SIGINT, SIGTERM});
  sandbox::block_signals({SIGPIPE});
  sandbox::allow_all_descriptors();
  // Left to itself, glibc raises this after a large block is freed, and each worker then keeps the most it ever used.
  ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 4 << 20);
  const server::Listener listener = open_listener(options);
  const gateway::SocketAddress bound = gateway::SocketAddress::local_to(listener.socket.get());
  // Passkeys work for a name, and not for an address.
  const std::string url = server::parse_hub_url(
      options.url.value_or(fmt::format("{}://localhost:{}", listener.tls ? "https" : "http", bound.port)));

  server::Router router;
  server::add_all_routes(router);
  server::Hub hub = options.database.open(server::worker_count + router.chores().size());
  hub.announce(url);

  const std::string address = fmt::format("{}:{}", policy::Host(bound.address).text(), bound.port);
  const std::string key = hub.keys.signing.verifier().text();
  options.json ? print_json({{"address", address}, {"url", url}, {"key", key}})
               : print_exactly(fmt::format("listening on {}\nurl {}\nkey {}\n", address, url, key));
  server::serve(listener, router, hub, ending_signals.fd());
  return exit_status::fine;
}

}  // namespace

void add_hub_serve(Command& hub) {
  const auto options = std::make_shared<Options>();
  Command& command = hub.subcommand("serve", "Serve one replica of the hub");
  options->database.add_to(command);
  command.option("--listen", "ADDRESS:PORT", options->listen, "Where to listen; port 0 takes a free one")
      .option("--url", "URL", options->url, "Where people and gates reach the hub (default: localhost, at that port)")
      .option("--tls-certificate", "FILE", options->certificate, "The certificate and its chain, in PEM")
      .option("--tls-key", "FILE", options->key, "Its key, in PEM")
      .option("--behind-proxy", "RANGE", options->proxies, "The address or range of a proxy that ends TLS; repeatable")
      .flag("--json", options->json, "Print JSON")
      .footer(R"(Examples:
  postern hub serve --database postgresql:///postern --listen 127.0.0.1:8400
  postern hub serve --listen 0.0.0.0:443 --url https://hub.example.com --tls-certificate chain.pem --tls-key key.pem)")
      .runs([options] { return serve(*options); });
}

}  // namespace postern::cli
