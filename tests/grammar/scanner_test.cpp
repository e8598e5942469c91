#include "grammar/gate/scanner.h"

#include <string>
#include <tuple>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "generated/GateLexer.h"
#include "grammar/gate/statements.h"

namespace postern::grammar::gate {
namespace {

using Described = std::vector<std::tuple<std::size_t, std::string, unsigned, unsigned, unsigned>>;

void describe(const antlr4::Token& token, Described& all) {
  const Span span = span_of(token);
  all.emplace_back(token.getType(), token.getText(), span.line, span.column, span.length);
}

Described scanned(const std::string& text) {
  Described all;
  Scanner scanner(text);
  while (const auto token = scanner.next()) describe(*token, all);
  return all;
}

Described lexed(const std::string& text) {
  antlr4::ANTLRInputStream input(text);
  generated::GateLexer lexer(&input);
  Described all;
  for (const auto& token : lexer.getAllTokens()) describe(*token, all);
  return all;
}

TEST(Scanner, KnowsEveryKeywordAndSignOfTheGrammar) {
  antlr4::ANTLRInputStream nothing;
  const generated::GateLexer lexer(&nothing);
  for (std::size_t type = generated::GateLexer::POSTERN; type < generated::GateLexer::COMPARISON; ++type) {
    const std::string quoted = lexer.getVocabulary().getLiteralName(type);
    const std::string literal = quoted.substr(1, quoted.size() - 2);
    EXPECT_EQ(scanned(literal), Described({{type, literal, 1, 1, literal.size()}}));
  }
}

TEST(Scanner, EndsAWordAtTheSameCharactersAsTheGrammar) {
  std::u32string text;
  for (const auto& [first, last] : {std::pair(1, 0x100), {0x1ff0, 0x2080}, {0x2ff0, 0x3010}, {0xfef0, 0xff10}}) {
    for (int c = first; c < last; ++c) text += {U'a', static_cast<char32_t>(c), U'b', U':', U'\n'};
  }
  const std::string bytes = antlrcpp::utf32_to_utf8(text);
  EXPECT_EQ(scanned(bytes), lexed(bytes));
}

RC_GTEST_PROP(Scanner, GivesTheSameTokensAsTheGrammarsLexer, ()) {
  const std::vector<std::string> pieces = {
      "allow", "to", "a", "F", "0", "g",  ":",  "::", ".",  "/",  "-", "[",      "]",      "[::",        "[a:b:", ",",
      "=",     "!",  "<", ">", "#", "\"", "\\", " ",  "\t", "\n", "é", "\u00a0", "\u201c", "\U0001f600", "'",     "*"};
  std::string text;
  for (const auto& line : *rc::gen::container<std::vector<std::vector<std::string>>>(
           rc::gen::scale(0.2, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))))) {
    text += text.empty() ? "" : "\n";
    for (const std::string& piece : line) text += piece;
  }
  RC_ASSERT(scanned(text) == lexed(text));
}

}  // namespace
}  // namespace postern::grammar::gate
