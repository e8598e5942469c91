// A credential's value, its placeholder, and the ways in which the two are spelled on the wire.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "gateway/credentials/swap.h"

namespace postern::gateway {

// A shorter value turns up in ordinary text, which swapping it back would damage, and its placeholder could be guessed.
inline constexpr std::size_t min_secret_bytes = 8;
inline constexpr std::size_t max_secret_bytes = 8192;

struct Secret {
  std::string name;
  std::string value;
  std::string placeholder;  // As long as the value, and made of letters, digits and `-_.:`.
  Swaps echoes;             // From each spelling of the value to that of the placeholder.

  // Draws a new placeholder. Throws grammar::BadValue, which never quotes the value.
  static Secret make(std::string name, std::string value);
};

// The start that all tokens of one kind share, such as `ghp_`. Empty if `token` has none that is known.
std::string_view well_known_prefix(std::string_view token);

std::string random_word(std::size_t size);
// For the inside of a JSON string. `text` is printable ASCII.
std::string json_escaped(std::string_view text);

}  // namespace postern::gateway
