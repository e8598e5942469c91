#include "policy/net/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <span>
#include <vector>

#include <fmt/core.h>

#include "policy/net/special_ranges.h"

namespace postern::policy {
namespace {

constexpr unsigned v4_prefix = 96;
constexpr std::size_t v4_offset = v4_prefix / 8;

struct SpecialRange {
  std::string_view range;
  AddressClass kind;
};

// The first range that holds an address decides, so exceptions come before the ranges around them.
constexpr auto special_ranges = std::to_array<SpecialRange>({
    // Cloud metadata services that lie outside the link-local range.
    {"100.100.100.200", AddressClass::forbidden},
    {"168.63.129.16", AddressClass::forbidden},
    {"fd00:ec2::/32", AddressClass::forbidden},
    {"fd20:ce::254", AddressClass::forbidden},

    {"0.0.0.0/8", AddressClass::forbidden},
    {"10.0.0.0/8", AddressClass::private_network},
    {"100.64.0.0/10", AddressClass::private_network},
    {"127.0.0.0/8", AddressClass::loopback},
    {"169.254.0.0/16", AddressClass::forbidden},
    {"172.16.0.0/12", AddressClass::private_network},
    {"192.0.0.0/24", AddressClass::forbidden},
    {"192.0.2.0/24", AddressClass::private_network},
    {"192.168.0.0/16", AddressClass::private_network},
    {"198.18.0.0/15", AddressClass::private_network},
    {"198.51.100.0/24", AddressClass::private_network},
    {"203.0.113.0/24", AddressClass::private_network},
    {"224.0.0.0/3", AddressClass::forbidden},
    {"0.0.0.0/0", AddressClass::global},

    {"::1", AddressClass::loopback},
    {"fc00::/7", AddressClass::private_network},
    // Teredo and 6to4 carry an IPv4 address, which could be any of the above. So does NAT64, outside 2000::/3.
    {"2001::/23", AddressClass::forbidden},
    {"2002::/16", AddressClass::forbidden},
    {"2001:db8::/32", AddressClass::private_network},
    {"3fff::/20", AddressClass::private_network},
    {"2000::/3", AddressClass::global},
});

}  // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  if (text.size() >= INET6_ADDRSTRLEN || text.find('\0') != std::string_view::npos) return std::nullopt;
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  std::ranges::copy(text, terminated.begin());
  if (std::array<std::uint8_t, 4> octets{}; inet_pton(AF_INET, terminated.data(), octets.data()) == 1)
    return v4(octets);
  if (IpAddress address; inet_pton(AF_INET6, terminated.data(), address.bytes.data()) == 1) return address;
  return std::nullopt;
}

IpAddress IpAddress::v4(std::array<std::uint8_t, 4> octets) {
  return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, octets[0], octets[1], octets[2], octets[3]}};
}

bool IpAddress::is_v4() const { return std::memcmp(bytes.data(), v4({}).bytes.data(), v4_offset) == 0; }

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  if (!is_v4()) return inet_ntop(AF_INET6, bytes.data(), buffer.data(), buffer.size());
  // Every request's record has an address, and inet_ntop goes through sprintf.
  char* end = buffer.data();
  for (const std::uint8_t octet : std::span(bytes).subspan(v4_offset)) {
    end = std::to_chars(end, end + 3, octet).ptr;
    *end++ = '.';
  }
  return {buffer.data(), end - 1};
}

IpAddress IpAddress::masked(unsigned prefix) const {
  IpAddress result;
  const unsigned whole = prefix / 8;
  std::copy_n(bytes.begin(), whole, result.bytes.begin());
  if (whole < bytes.size()) result.bytes[whole] = static_cast<std::uint8_t>(bytes[whole] & (0xff00U >> (prefix % 8)));
  return result;
}

std::optional<IpRange> IpRange::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::optional<IpAddress> address = IpAddress::parse(text.substr(0, slash));
  if (!address) return std::nullopt;
  if (slash == std::string_view::npos) return IpRange{*address};

  std::uint8_t bits = 0;
  const auto [end, error] = std::from_chars(text.data() + slash + 1, text.data() + text.size(), bits);
  const unsigned prefix = bits + (text.find(':') == std::string_view::npos ? v4_prefix : 0);
  if (error != std::errc() || end != text.data() + text.size() || prefix > 128) return std::nullopt;
  return IpRange{address->masked(prefix), static_cast<std::uint8_t>(prefix)};
}

bool IpRange::contains(const IpAddress& address) const {
  const unsigned whole = prefix / 8;
  if (whole < address.bytes.size() && ((address.bytes[whole] ^ first.bytes[whole]) >> (8 - prefix % 8)) != 0)
    return false;
  return std::memcmp(address.bytes.data(), first.bytes.data(), whole) == 0 && (prefix >= v4_prefix || !address.is_v4());
}

std::string IpRange::text() const {
  const std::string base = first.is_v4() ? first.text() : "[" + first.text() + "]";
  return prefix == 128 ? base : fmt::format("{}/{}", base, prefix - (first.is_v4() ? v4_prefix : 0));
}

std::vector<IpRange> special_address_ranges() {
  std::vector<IpRange> ranges;
  ranges.reserve(special_ranges.size());
  for (const SpecialRange& special : special_ranges) ranges.push_back(IpRange::parse(special.range).value());
  return ranges;
}

AddressClass classify(const IpAddress& address) {
  static const auto table = [] {
    std::vector<std::pair<IpRange, AddressClass>> parsed;
    parsed.reserve(special_ranges.size());
    for (const auto& [range, kind] : special_ranges) parsed.emplace_back(IpRange::parse(range).value(), kind);
    return parsed;
  }();
  for (const auto& [range, kind] : table) {
    if (range.contains(address)) return kind;
  }
  return AddressClass::forbidden;
}

}  // namespace postern::policy
