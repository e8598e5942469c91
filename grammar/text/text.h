// Small operations on text that is meant for people.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace postern {

inline constexpr std::size_t npos = std::string_view::npos;

}  // namespace postern

namespace postern::grammar {

// These four go by the shape of UTF-8's bytes, and do not check it.
constexpr bool continues_character(char c) { return (c & 0xc0) == 0x80; }
std::uint32_t count_characters(std::string_view text);
// All of `text` if it has no more than `count`.
std::string_view first_characters(std::string_view text, std::size_t count);
// If it is longer, the whole characters that fit in `max_bytes`, and "...".
std::string shortened(std::string_view text, std::size_t max_bytes);

// Nothing unless `text` is only digits, and they fit.
std::optional<std::uint64_t> whole_number(std::string_view text);

// The offset of the first byte that is not part of valid UTF-8.
std::optional<std::size_t> find_invalid_utf8(std::string_view bytes);

// `bytes` made safe for one line of a terminal: control characters, direction overrides and invalid UTF-8 are
// shown as escapes. Everything that came from a file or an agent goes through here before it is printed.
std::string printable(std::string_view bytes);

// Changes ASCII letters only.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// The non-empty parts between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// All the parts, empty ones too.
std::vector<std::string_view> split_at_each(std::string_view text, char separator);
// Whether `name` is among the parts of `list`.
bool is_listed(std::string_view list, std::string_view name, char separator = ' ');
// Without the spaces and tabs at its ends.
std::string_view without_blanks(std::string_view text);

// One word for a shell, whatever `text` holds. The second leaves out quotes that are not needed.
std::string single_quoted(std::string_view text);
std::string shell_word(std::string_view text);

// The candidate that `word` is most likely a slip for.
std::optional<std::string_view> near_miss(std::string_view word, const std::vector<std::string_view>& candidates);

// "did you mean `x`?" for a near miss; otherwise a list of the candidates, if they are few.
std::string suggest(std::string_view word, const std::vector<std::string_view>& candidates);

}  // namespace postern::grammar
