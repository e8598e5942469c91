#include "policy/net/host.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::policy {
namespace {

using grammar::BadValue;

constexpr std::size_t longest_name = 253;
constexpr std::size_t longest_label = 63;

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_' || c == '.';
}

// Resolvers read a name that ends in a number, such as `127.1` or `0x7f000001`, as an address.
bool is_number(std::string_view label) {
  if (label.starts_with("0x")) return label.find_first_not_of("0123456789abcdef", 2) == std::string_view::npos;
  return label.find_first_not_of("0123456789") == std::string_view::npos;
}

void check_name(std::string_view name, std::string_view written) {
  const auto refuse = [&](std::string help) {
    throw BadValue(fmt::format("`{}` is not a host name", written), std::move(help));
  };
  if (const auto* odd = std::ranges::find_if_not(name, is_name_character); odd != name.end()) {
    refuse((*odd & 0x80) != 0 ? "write an international name in its xn-- form"
                              : "a name has only letters, digits, `-`, `_` and `.`");
  }
  if (name.size() > longest_name) refuse("a name has at most 253 characters");
  std::string_view label;
  for (std::size_t start = 0; start <= name.size(); start += label.size() + 1) {
    label = name.substr(start, name.find('.', start) - start);
    if (label.empty() || label.size() > longest_label) refuse("each part between dots has 1 to 63 characters");
  }
  if (is_number(label)) refuse("write an IPv4 address as four decimal numbers without leading zeros");
}

}  // namespace

Host Host::parse(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']') && text.find(':') != std::string_view::npos) {
    if (const auto address = IpAddress::parse(text.substr(1, text.size() - 2))) return Host(*address);
    throw BadValue(fmt::format("`{}` is not an IPv6 address", text));
  }
  std::string name = grammar::lower_case(text.ends_with('.') ? text.substr(0, text.size() - 1) : text);
  if (!name.empty() && name.back() <= '9' && name.find(':') == std::string::npos) {
    if (const auto address = IpAddress::parse(name)) return Host(*address);
  }
  check_name(name, text);
  return Host(std::move(name));
}

Host::Host(const IpAddress& address) : text_(IpRange{address}.text()), address_(address) {}

bool Host::is_loopback() const {
  return address_ ? classify(*address_) == AddressClass::loopback : text_ == "localhost";
}

Endpoint Endpoint::parse(std::string_view text, std::optional<std::uint16_t> default_port) {
  const auto [name, port] = split_port(text);
  Host host = Host::parse(name);
  if (!port && !default_port) {
    throw BadValue(fmt::format("`{}` has no port", text), fmt::format("write it as in `{}:443`", text));
  }
  return {std::move(host), port ? *port : *default_port};
}

std::string Endpoint::text() const { return host.text() + ':' + std::to_string(port); }

std::uint16_t parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  if (error != std::errc() || end != text.data() + text.size() || port == 0) {
    throw BadValue(fmt::format("`{}` is not a port", text), "a port is a number from 1 to 65535");
  }
  return port;
}

HostAndPort split_port(std::string_view text) {
  const std::size_t colon = text.find(':', text.starts_with('[') ? text.find(']') : 0);
  if (colon == std::string_view::npos) return {text};
  if (text.find(':', colon + 1) != std::string_view::npos) {
    throw BadValue(fmt::format("`{}` has more than one colon", text), "write an IPv6 address in brackets: [::1]:443");
  }
  return {text.substr(0, colon), parse_port(text.substr(colon + 1))};
}

}  // namespace postern::policy
