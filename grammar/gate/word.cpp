#include "grammar/gate/word.h"

#include <algorithm>

#include "grammar/text/text.h"

namespace postern::grammar::gate {

std::string as_word(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && std::string_view("\",[]\\").find(c) == npos; };
  const bool reads_as_syntax = text.find_first_not_of("=!<>") == npos || text.starts_with('#') ||
                               text.starts_with('@') || text.starts_with('\'') || text.ends_with(':') || text == "like";
  return !reads_as_syntax && std::ranges::all_of(text, is_plain) ? std::string(text) : as_string(text);
}

std::string as_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  return quoted + '"';
}

}  // namespace postern::grammar::gate
