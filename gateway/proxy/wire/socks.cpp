#include "gateway/proxy/wire/socks.h"

#include <algorithm>

#include "gateway/proxy/wire/byte_reader.h"
#include "grammar/text/diagnostic.h"

namespace postern::gateway::socks {
namespace {

constexpr char no_acceptable_method = '\xff';

policy::Host host_of(std::size_t type, std::string_view bytes) {
  if (type == domain_name) {
    // Clients also put addresses here, and IPv6 without brackets.
    const auto address = policy::IpAddress::parse(bytes);
    return address ? policy::Host(*address) : policy::Host::parse(bytes);
  }
  policy::IpAddress address = policy::IpAddress::v4({});
  std::ranges::copy_backward(bytes, address.bytes.end());
  return policy::Host(address);
}

}  // namespace

std::optional<bool> read_greeting(std::string_view& input) {
  ByteReader reader(input);
  reader.take(1);
  const std::string_view methods = reader.counted(1);
  if (reader.ran_out()) return std::nullopt;
  input = reader.rest();
  return methods.find(no_authentication) != std::string_view::npos;
}

std::optional<std::variant<policy::Endpoint, Code>> read_request(std::string_view& input) {
  ByteReader reader(input);
  const bool has_version = reader.number(1) == version;
  const std::size_t command = reader.number(1);
  reader.take(1);
  const std::size_t type = reader.number(1);
  if (reader.ran_out()) return std::nullopt;
  if (!has_version) return Code::general_failure;
  if (type != ipv4_address && type != domain_name && type != ipv6_address) return Code::address_not_supported;
  const std::string_view host = type == domain_name ? reader.counted(1) : reader.take(type == ipv4_address ? 4 : 16);
  const auto port = static_cast<std::uint16_t>(reader.number(2));
  if (reader.ran_out()) return std::nullopt;
  input = reader.rest();
  if (command != connect_command) return Code::command_not_supported;
  if (port == 0) return Code::general_failure;
  try {
    return policy::Endpoint{host_of(type, host), port};
  } catch (const grammar::BadValue&) {
    return Code::general_failure;
  }
}

std::string greeting_reply(bool accepted) { return {version, accepted ? no_authentication : no_acceptable_method}; }

// The bound address is left as 0.0.0.0:0: it would tell the sandbox about the host's network.
std::string reply(Code code) { return {version, static_cast<char>(code), 0, ipv4_address, 0, 0, 0, 0, 0, 0}; }

Code code_for(Status status) {
  if (status == Status::forbidden) return Code::not_allowed;
  if (status == Status::bad_gateway || status == Status::gateway_timeout) return Code::host_unreachable;
  return Code::general_failure;
}

}  // namespace postern::gateway::socks
