#include "grammar/gate/scanner.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <boost/locale/utf.hpp>

#include "generated/GateParser.h"

namespace postern::grammar::gate {
namespace {

using Type = generated::GateParser;
using Utf8 = boost::locale::utf::utf_traits<char>;

// A token at the front of a text.
struct Match {
  std::size_t type;
  std::size_t bytes;
};

using Literal = std::pair<std::string_view, std::size_t>;

constexpr auto literals = std::to_array<Literal>({
    {"postern", Type::POSTERN},
    {"include", Type::INCLUDE},
    {"set", Type::SET},
    {"list", Type::LIST},
    {"approver", Type::APPROVER},
    {"credential", Type::CREDENTIAL},
    {"waive", Type::WAIVE},
    {"expect", Type::EXPECT},
    {"allow", Type::ALLOW},
    {"ask", Type::ASK},
    {"deny", Type::DENY},
    {"connect", Type::CONNECT},
    {"http", Type::HTTP},
    {"fetch", Type::FETCH},
    {"push", Type::PUSH},
    {"read", Type::READ},
    {"write", Type::WRITE},
    {"exec", Type::EXEC},
    {"tool", Type::TOOL},
    {"shell", Type::SHELL},
    {"like", Type::LIKE},
    {"with", Type::WITH},
    {"to", Type::TO},
    {"when", Type::WHEN},
    {"and", Type::AND},
    {"except", Type::EXCEPT},
    {"present", Type::PRESENT},
    {"absent", Type::ABSENT},
    {"because", Type::BECAUSE},
    {"record", Type::RECORD},
    {"private", Type::PRIVATE},
    {"by", Type::BY},
    {"of", Type::OF},
    {"until", Type::UNTIL},
    {"file", Type::FROM_FILE},
    {"for", Type::FOR},
    {"in", Type::IN},
    {"only", Type::ONLY},
    {"given", Type::GIVEN},
    {"rule", Type::RULE},
    {"=", Type::EQUALS},
    {"!=", Type::DIFFERS},
    {"<", Type::COMPARISON},
    {"<=", Type::COMPARISON},
    {">", Type::COMPARISON},
    {">=", Type::COMPARISON},
});

bool is_word_character(char32_t c) {
  const auto within = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  if (c <= 0xa0) return within(0x21, 0x7e) && c != '"' && c != ',' && c != '[' && c != ']';
  return !within(0x2000, 0x200f) && !within(0x2018, 0x2019) && !within(0x201c, 0x201d) && !within(0x2028, 0x202f) &&
         !within(0x205f, 0x2069) && c != 0x3000 && c != 0xfeff;
}

// The size of the IPv6 address in brackets that `text` starts with, or 0.
std::size_t bracketed_address(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdefABCDEF";
  std::size_t end = 0;
  for (int colons = 0; colons < 2; ++colons) {
    end = text.find_first_not_of(digits, end + 1);
    if (end == std::string_view::npos || text[end] != ':') return 0;
  }
  end = text.find_first_not_of("0123456789abcdefABCDEF:./", end);
  return end != std::string_view::npos && text[end] == ']' ? end + 1 : 0;
}

std::string_view word_at(std::string_view text) {
  std::size_t size = 0;
  while (size < text.size()) {
    const char* next = &text[size];
    const char32_t c = Utf8::decode_valid(next);
    const std::size_t step = c == '['               ? bracketed_address(text.substr(size))
                             : is_word_character(c) ? Utf8::width(c)
                                                    : 0;
    if (step == 0) break;
    size += step;
  }
  return text.substr(0, size);
}

std::size_t type_of(std::string_view word) {
  constexpr std::string_view in_labels = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:-";
  if (word.size() > 1 && word.back() == ':' && word.find_first_not_of(in_labels) == std::string_view::npos) {
    return Type::LABEL;
  }
  const auto* literal = std::ranges::find(literals, word, &Literal::first);
  return literal != literals.end() ? literal->second : std::size_t{Type::WORD};
}

Match string_at(std::string_view text) {
  const auto ends_line = [&](std::size_t at) { return at == text.size() || text[at] == '\n'; };
  std::size_t size = 1;
  for (; !ends_line(size); ++size) {
    if (text[size] == '"') return {Type::STRING, size + 1};
    if (text[size] == '\\' && !ends_line(size + 1)) ++size;
  }
  return {Type::UNCLOSED_STRING, size};
}

Match token_at(std::string_view text) {
  if (const std::string_view word = word_at(text); !word.empty()) return {type_of(word), word.size()};
  switch (text.front()) {
    case '"': return string_at(text);
    case ',': return {Type::COMMA, 1};
    case '[': return {Type::OPEN, 1};
    case ']': return {Type::CLOSE, 1};
    default: return {Type::STRAY, static_cast<std::size_t>(1 + Utf8::trail_length(text.front()))};
  }
}

}  // namespace

void Scanner::skip_space_and_comments() {
  while (!rest_.empty()) {
    const char c = rest_.front();
    if (c != '#' && c != '\n' && c != ' ' && c != '\t') return;
    rest_.remove_prefix(c == '#' ? std::min(rest_.find('\n'), rest_.size()) : 1);
    line_ += c == '\n' ? 1 : 0;
    column_ = c == '\n' ? 0 : column_ + 1;
  }
}

std::unique_ptr<antlr4::Token> Scanner::next() {
  skip_space_and_comments();
  if (rest_.empty()) return nullptr;
  const Match match = token_at(rest_);
  const std::string_view text = rest_.substr(0, match.bytes);
  const auto length = static_cast<std::size_t>(std::ranges::count_if(text, Utf8::is_lead));

  auto token = std::make_unique<antlr4::CommonToken>(match.type, std::string(text));
  token->setLine(line_);
  token->setCharPositionInLine(column_);
  token->setStartIndex(column_);
  token->setStopIndex(column_ + length - 1);
  rest_.remove_prefix(match.bytes);
  column_ += length;
  return token;
}

}  // namespace postern::grammar::gate
