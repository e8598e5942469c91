// SOCKS5 (RFC 1928): the CONNECT command, without authentication.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "gateway/proxy/wire/failure.h"
#include "policy/net/host.h"

namespace postern::gateway::socks {

inline constexpr char version = 5;
inline constexpr char no_authentication = 0;
inline constexpr char connect_command = 1;
inline constexpr char ipv4_address = 1;
inline constexpr char domain_name = 3;
inline constexpr char ipv6_address = 4;

enum class Code : char {
  granted = 0,
  general_failure = 1,
  not_allowed = 2,
  host_unreachable = 4,
  command_not_supported = 7,
  address_not_supported = 8,
};

// The readers give nothing while `input` is too short. Otherwise they take their message off its front.

// Whether the client offers to go on without authentication.
std::optional<bool> read_greeting(std::string_view& input);
// Where the client wants to go, or what is wrong with its request.
std::optional<std::variant<policy::Endpoint, Code>> read_request(std::string_view& input);

std::string greeting_reply(bool accepted);
std::string reply(Code code);
Code code_for(Status status);

}  // namespace postern::gateway::socks
