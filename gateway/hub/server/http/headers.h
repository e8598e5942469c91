// What a request's headers say of who sent it. Nothing here does I/O.
#pragma once

#include <span>
#include <string_view>

#include "gateway/proxy/wire/head.h"
#include "policy/net/address.h"

namespace postern::gateway::hub {

// The value of the first cookie with this name. Empty if there is none.
std::string_view cookie_in(const Head& head, std::string_view name);

bool is_among(std::span<const policy::IpRange> ranges, const policy::IpAddress& address);
// `peer`, or if that is one of `proxies`, the client that they name in X-Forwarded-For.
policy::IpAddress client_behind(std::span<const policy::IpRange> proxies, const policy::IpAddress& peer,
                                const Head& head);

}  // namespace postern::gateway::hub
