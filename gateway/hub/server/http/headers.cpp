#include "gateway/hub/server/http/headers.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "audit/encoding/encoding.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {

std::string_view cookie_in(const Head& head, std::string_view name) {
  for (const Header& header : head.headers) {
    if (!header.is("cookie")) continue;
    for (std::string_view cookie : grammar::split(header.value, "; ")) {
      if (audit::take_until(cookie, '=') == name) return cookie;
    }
  }
  return {};
}

bool is_among(std::span<const policy::IpRange> ranges, const policy::IpAddress& address) {
  return std::ranges::any_of(ranges, [&](const policy::IpRange& range) { return range.contains(address); });
}

policy::IpAddress client_behind(std::span<const policy::IpRange> proxies, const policy::IpAddress& peer,
                                const Head& head) {
  std::vector<std::string_view> hops;
  for (const Header& header : head.headers) {
    if (header.is("x-forwarded-for")) std::ranges::copy(grammar::split(header.value, ", "), std::back_inserter(hops));
  }
  // Each proxy adds its client at the end. What comes before the first stranger is that stranger's own word.
  policy::IpAddress client = peer;
  for (; is_among(proxies, client) && !hops.empty(); hops.pop_back()) {
    const std::optional<policy::IpAddress> named = policy::IpAddress::parse(hops.back());
    if (!named) break;
    client = *named;
  }
  return client;
}

}  // namespace postern::gateway::hub
