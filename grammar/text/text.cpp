#include "grammar/text/text.h"

#include <algorithm>
#include <bitset>
#include <charconv>
#include <numeric>

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

namespace postern::grammar {
namespace {

namespace utf = boost::locale::utf;

// Takes one character off the front of `bytes`, or one byte if no valid character starts there.
std::optional<char32_t> take_character(std::string_view& bytes) {
  const char* next = bytes.data();
  const utf::code_point decoded = utf::utf_traits<char>::decode(next, bytes.data() + bytes.size());
  const bool valid = decoded != utf::illegal && decoded != utf::incomplete;
  bytes.remove_prefix(valid ? static_cast<std::size_t>(next - bytes.data()) : 1);
  return valid ? std::optional<char32_t>(decoded) : std::nullopt;
}

// Characters that move the cursor, reorder text or cannot be seen.
bool is_deceptive(char32_t c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || (c >= 0x200b && c <= 0x200f) ||
         (c >= 0x2028 && c <= 0x202e) || (c >= 0x2060 && c <= 0x2069) || c == 0xfeff;
}

// Edits that turn `a` into `b`, where swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

std::string shift_letters(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& c : result) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return result;
}

}  // namespace

std::uint32_t count_characters(std::string_view text) {
  return static_cast<std::uint32_t>(text.size() - std::ranges::count_if(text, continues_character));
}

std::string_view first_characters(std::string_view text, std::size_t count) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((i == 0 || !continues_character(text[i])) && count-- == 0) return text.substr(0, i);
  }
  return text;
}

std::string shortened(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  while (max_bytes > 0 && continues_character(text[max_bytes])) --max_bytes;
  return std::string(text.substr(0, max_bytes)) + "...";
}

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<std::size_t> find_invalid_utf8(std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::size_t offset = bytes.size() - rest.size();
    if (!take_character(rest)) return offset;
  }
  return std::nullopt;
}

std::string printable(std::string_view bytes) {
  std::string result;
  while (!bytes.empty()) {
    const std::string_view before = bytes;
    const std::optional<char32_t> c = take_character(bytes);
    if (c && !is_deceptive(*c)) {
      result += before.substr(0, before.size() - bytes.size());
    } else if (c == U'\n') {
      result += "\\n";
    } else if (c && *c >= 0x80) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned>(*c));
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(before.front()));
    }
  }
  return result;
}

std::string lower_case(std::string_view text) { return shift_letters(text, 'A', 'a'); }
std::string upper_case(std::string_view text) { return shift_letters(text, 'a', 'A'); }

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  // The string's own searches call memchr for each byte.
  std::bitset<256> is_separator;
  for (const unsigned char c : separators) is_separator.set(c);
  const auto separates = [&](unsigned char c) { return is_separator[c]; };
  for (const auto* start = std::ranges::find_if_not(text, separates); start != text.end();) {
    const auto* const end = std::find_if(start, text.end(), separates);
    parts.emplace_back(start, end);
    start = std::find_if_not(end, text.end(), separates);
  }
  return parts;
}

std::vector<std::string_view> split_at_each(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0, end = 0; end != npos; start = end + 1) {
    end = text.find(separator, start);
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

bool is_listed(std::string_view list, std::string_view name, char separator) {
  if (name.empty() || name.find(separator) != npos) return false;
  for (auto at = list.find(name); at != npos; at = list.find(name, at + 1)) {
    const auto end = at + name.size();
    if ((at == 0 || list[at - 1] == separator) && (end == list.size() || list[end] == separator)) return true;
  }
  return false;
}

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string single_quoted(std::string_view text) {
  return fmt::format("'{}'", fmt::join(split_at_each(text, '\''), R"('\'')"));
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=@%+,";
  return !text.empty() && text.find_first_not_of(plain) == npos ? std::string(text) : single_quoted(text);
}

std::optional<std::string_view> near_miss(std::string_view word, const std::vector<std::string_view>& candidates) {
  constexpr std::size_t longest_word = 64;
  if (word.size() > longest_word) return std::nullopt;
  const std::string folded = lower_case(word);
  std::optional<std::string_view> best;
  std::size_t to_beat = std::max<std::size_t>(word.size() / 3, 1) + 1;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > longest_word) continue;
    if (const std::size_t distance = edit_distance(folded, lower_case(candidate)); distance < to_beat) {
      best = candidate;
      to_beat = distance;
    }
  }
  return best;
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& candidates) {
  constexpr std::size_t most_listed = 16;
  if (const auto likely = near_miss(word, candidates)) return fmt::format("did you mean `{}`?", *likely);
  if (candidates.empty() || candidates.size() > most_listed) return {};
  return fmt::format("expected {}`{}`", candidates.size() > 1 ? "one of " : "", fmt::join(candidates, "`, `"));
}

}  // namespace postern::grammar
