// Hides what looks like a secret from those who are asked, and says how much is hidden.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace postern::gateway {

std::string mask(std::string_view secret);

enum class Masked { data, command };

// Masks well-known kinds of token, and the value in `"NAME": "VALUE"` or `NAME=VALUE` where the name is a secret's.
// In a command, a value stays if a shell could run a part of it.
std::string with_secrets_masked(std::string_view text, Masked kind = Masked::data);
// For a value whose name is known.
std::string masked_value(std::string_view name, std::string_view value);

// How much of a body an approver sees.
inline constexpr std::size_t max_shown_body = 16 << 10;

// `start` is the first bytes of a body of `size`. A form becomes a line for each field.
std::string readable_body(std::string_view start, std::uint64_t size, std::string_view content_type);

}  // namespace postern::gateway
