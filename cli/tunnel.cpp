#include "gateway/network/tunnel.h"

#include "cli/commands.h"
#include "grammar/text/diagnostic.h"
#include "sandbox/bubblewrap/stage.h"

namespace postern::cli {
namespace {

struct TunnelFlags {
  std::string host;
  std::string port;
};

int tunnel(const TunnelFlags& flags) {
  // ssh writes an IPv6 address without brackets.
  const std::optional<policy::IpAddress> address = policy::IpAddress::parse(flags.host);
  const policy::Endpoint target{address ? policy::Host(*address) : policy::Host::parse(flags.host),
                                policy::parse_port(flags.port)};
  if (!sandbox::is_inside_sandbox()) {
    throw grammar::BadValue("there is no gate to go through", "`postern tunnel` works only inside `postern run`");
  }
  gateway::tunnel_standard_streams(target);
  return exit_status::fine;
}

}  // namespace

void add_tunnel(Command& postern) {
  const auto flags = std::make_shared<TunnelFlags>();
  postern.subcommand("tunnel", "Inside a run, join standard input and output to a host, as ssh's ProxyCommand")
      .operand("HOST", flags->host, "A name or an address")
      .operand("PORT", flags->port, "Its TCP port")
      .footer("Example:\n  ssh -o ProxyCommand='postern tunnel %h %p' git@github.com")
      .runs([flags] { return tunnel(*flags); });
}

}  // namespace postern::cli
