#include "grammar/gate/lexemes.h"

#include "generated/GateParser.h"
#include "grammar/gate/statements.h"

namespace postern::grammar::gate {

std::vector<Lexemes> lexemes_of(const Source& source) {
  StatementReader reader(source);
  std::vector<Lexemes> statements;
  for (Tokens tokens = reader.next(); !tokens.empty(); tokens = reader.next()) {
    Lexemes& lexemes = statements.emplace_back();
    for (const auto& token : tokens) lexemes.push_back({token->getText(), span_of(*token)});
  }
  return statements;
}

}  // namespace postern::grammar::gate
