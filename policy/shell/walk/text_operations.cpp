#include "policy/shell/walk/text_operations.h"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>

#include "grammar/text/text.h"

namespace postern::policy::shell {
namespace {

bool can_match(const std::string& text, const std::string& pattern) {
  constexpr std::size_t longest = 1024;
  return text.size() <= longest && pattern.size() <= longest && pattern.find('(') == npos &&
         (is_ascii(text) || pattern.find_first_of("?[") == npos);
}

bool matches(const std::string& pattern, const std::string& text, Budget& budget) {
  budget.bytes.spend((text.size() + 1) * (pattern.size() + 1));
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

// The length of the shortest or longest match at one end of `text`.
std::optional<std::size_t> match_end(const std::string& text, const std::string& pattern, bool at_start, bool longest,
                                     Budget& budget) {
  for (std::size_t step = 0; step <= text.size(); ++step) {
    const std::size_t length = longest ? text.size() - step : step;
    if (matches(pattern, text.substr(at_start ? 0 : text.size() - length, length), budget)) return length;
  }
  return std::nullopt;
}

}  // namespace

std::optional<long> whole_number(std::string_view text) {
  constexpr std::size_t most_digits = 15;
  if (text.starts_with('+')) text.remove_prefix(1);
  long number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || text.size() > most_digits) return std::nullopt;
  return number;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return static_cast<unsigned char>(letter) < 0x80; });
}

std::optional<std::string> trim(const std::string& text, std::string_view operation, const std::string& pattern,
                                Budget& budget) {
  if (!can_match(text, pattern)) return std::nullopt;
  const bool at_start = operation[0] == '#';
  const std::size_t length = match_end(text, pattern, at_start, operation.size() == 2, budget).value_or(0);
  return text.substr(at_start ? length : 0, text.size() - length);
}

std::optional<std::string> substitute(const std::string& text, std::string_view operation, const std::string& pattern,
                                      const std::string& replacement, Budget& budget) {
  // From bash 5.2 on, `&` stands for the match.
  if (!can_match(text, pattern) || replacement.find_first_of("&\\") != npos) return std::nullopt;
  if (operation == "/#" || operation == "/%") {
    const auto length = match_end(text, pattern, operation == "/#", true, budget);
    if (!length) return text;
    return operation == "/#" ? replacement + text.substr(*length) : text.substr(0, text.size() - *length) + replacement;
  }
  if (text.empty()) return !pattern.empty() && matches(pattern, text, budget) ? replacement : text;
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = match_end(text.substr(at), pattern, true, true, budget).value_or(0);
    if (length == 0) {
      result += text[at++];
      continue;
    }
    budget.bytes.spend(replacement.size());
    result += replacement;
    at += length;
    if (operation == "/") return result + text.substr(at);
  }
  return result;
}

std::optional<std::string> change_case(const std::string& text, std::string_view operation) {
  if (!is_ascii(text)) return std::nullopt;
  const std::string head = text.substr(0, operation.size() == 2 ? npos : 1);
  return (operation[0] == '^' ? grammar::upper_case(head) : grammar::lower_case(head)) + text.substr(head.size());
}

}  // namespace postern::policy::shell
