#include "grammar/gate/statements.h"

#include "generated/GateParser.h"

namespace postern::grammar::gate {
namespace {

using antlr4::Token;
using Type = generated::GateParser;

bool opens_statement(std::size_t type) { return type == Type::LABEL || (type >= Type::POSTERN && type <= Type::DENY); }

bool may_end_statement(std::size_t type) {
  return type == Type::WORD || type == Type::STRING || type == Type::CLOSE || type == Type::PRIVATE ||
         type == Type::ONLY || type == Type::PRESENT || type == Type::ABSENT;
}

bool starts_anew(const Token& token, const Token& previous, bool in_brackets) {
  if (token.getLine() == previous.getLine()) return false;
  // An indented statement or a missing `]` must not swallow the statement that follows.
  if (opens_statement(token.getType()) && may_end_statement(previous.getType())) return true;
  return token.getCharPositionInLine() == 0 && !in_brackets;
}

}  // namespace

StatementReader::StatementReader(const Source& source) : scanner_(source.text()), ahead_(scanner_.next()) {}

StatementReader::~StatementReader() = default;

Tokens StatementReader::next() {
  Tokens tokens;
  bool in_brackets = false;
  while (ahead_ && (tokens.empty() || !starts_anew(*ahead_, *tokens.back(), in_brackets))) {
    if (ahead_->getType() == Type::OPEN) in_brackets = true;
    if (ahead_->getType() == Type::CLOSE) in_brackets = false;
    tokens.push_back(std::exchange(ahead_, scanner_.next()));
  }
  return tokens;
}

Span span_of(const Token& token) {
  return {static_cast<std::uint32_t>(token.getLine()), static_cast<std::uint32_t>(token.getCharPositionInLine() + 1),
          static_cast<std::uint32_t>(token.getStopIndex() + 1 - token.getStartIndex())};
}

}  // namespace postern::grammar::gate
