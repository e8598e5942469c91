#include "grammar/gate/parse.h"

#include "generated/GateParser.h"
#include "grammar/gate/convert.h"
#include "grammar/gate/statements.h"
#include "grammar/gate/syntax_error.h"

namespace postern::grammar::gate {
namespace {

using antlr4::Token;
using Parser = generated::GateParser;

Seen seen(const Token& token) {
  const auto kind = [type = token.getType()] {
    if (type == Parser::STRING) return Seen::Kind::string;
    if (type == Parser::UNCLOSED_STRING) return Seen::Kind::unclosed_string;
    if (type == Parser::STRAY) return Seen::Kind::stray;
    if (type < Parser::COMMA) return Seen::Kind::keyword;
    return type <= Parser::COMPARISON ? Seen::Kind::punctuation : Seen::Kind::word;
  };
  return {kind(), token.getText(), span_of(token)};
}

Expected expected_by(antlr4::Parser& parser) {
  const antlr4::misc::IntervalSet types = parser.getExpectedTokens();
  Expected expected{.value = types.contains(std::size_t{Parser::WORD}), .end = types.contains(Token::EOF)};
  const bool any_word = expected.value && types.contains(std::size_t{Parser::SHELL});
  for (std::size_t type = any_word ? Parser::COMMA : Parser::POSTERN; type < Parser::COMPARISON; ++type) {
    if (!types.contains(type)) continue;
    const std::string quoted = parser.getVocabulary().getLiteralName(type);
    expected.literals.push_back(quoted.substr(1, quoted.size() - 2));
  }
  return expected;
}

// Throws SyntaxError at the first token that cannot go on, while the parser still knows all that could have.
class StopAtFirstError : public antlr4::DefaultErrorStrategy {
 public:
  // Without it the same statements fail, but perhaps later, when some of what was expected is forgotten.
  bool looks_ahead = false;

  void sync(antlr4::Parser* parser) override {
    if (looks_ahead && !parser->isExpectedToken(parser->getTokenStream()->LA(1))) stop(*parser);
  }
  Token* recoverInline(antlr4::Parser* parser) override { stop(*parser); }
  void reportError(antlr4::Parser* parser, const antlr4::RecognitionException& /*error*/) override { stop(*parser); }

 private:
  [[noreturn]] static void stop(antlr4::Parser& parser) {
    auto& stream = dynamic_cast<antlr4::BufferedTokenStream&>(*parser.getTokenStream());
    stream.fill();
    std::vector<Seen> statement;
    for (const Token* token : stream.getTokens()) {
      if (token->getType() != Token::EOF) statement.push_back(seen(*token));
    }
    throw describe_failure(statement, stream.index(), expected_by(parser));
  }
};

std::string one_line(const Tokens& tokens) {
  std::string text;
  std::size_t previous = Parser::OPEN;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::size_t type = tokens[i]->getType();
    if (type == Parser::BECAUSE && i + 1 < tokens.size() && tokens[i + 1]->getType() == Parser::STRING) {
      ++i;
      continue;
    }
    if (previous != Parser::OPEN && type != Parser::COMMA && type != Parser::CLOSE) text += ' ';
    text += tokens[i]->getText();
    previous = type;
  }
  return text;
}

// The name that the statement defines, if it defines one.
std::string defined_name(const Tokens& tokens) {
  const std::size_t type = tokens.front()->getType();
  if ((type == Parser::LIST || type == Parser::APPROVER) && tokens.size() > 1) return tokens[1]->getText();
  const std::string label = type == Parser::LABEL ? tokens.front()->getText() : ":";
  return label.substr(0, label.size() - 1);
}

class StatementParser {
 public:
  StatementParser() {
    parser_.removeErrorListeners();
    parser_.setErrorHandler(errors_);
    parser_.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(antlr4::atn::PredictionMode::SLL);
  }

  Statement parse(Tokens tokens) {
    Statement statement{.start = span_of(*tokens.front()), .text = one_line(tokens)};
    if (statement.start.column != 1) {
      throw SyntaxError{statement.start, "a statement starts in column one",
                        "an indented line continues the one above"};
    }
    antlr4::ListTokenSource source(std::move(tokens));
    antlr4::CommonTokenStream stream(&source);
    statement.node = convert(tree_of(stream));
    return statement;
  }

 private:
  // Looking ahead takes a fifth of the time, so it is left for a second try, which words the error.
  Parser::StatementContext& tree_of(antlr4::CommonTokenStream& stream) {
    const auto attempt = [&](bool looks_ahead) {
      errors_->looks_ahead = looks_ahead;
      stream.reset();
      parser_.setTokenStream(&stream);
      return parser_.statement();
    };
    try {
      return *attempt(false);
    } catch (const SyntaxError&) {
      return *attempt(true);
    }
  }

  std::shared_ptr<StopAtFirstError> errors_ = std::make_shared<StopAtFirstError>();
  Parser parser_{nullptr};
};

}  // namespace

File parse(std::shared_ptr<const Source> source, Diagnostics& diagnostics) {
  File file{.source = std::move(source)};
  if (!check_encoding(file.source, diagnostics)) return file;

  StatementReader reader(*file.source);
  StatementParser parser;
  for (Tokens tokens = reader.next(); !tokens.empty() && !diagnostics.is_full(); tokens = reader.next()) {
    std::string name = defined_name(tokens);
    try {
      file.statements.push_back(parser.parse(std::move(tokens)));
    } catch (SyntaxError& error) {
      diagnostics.error({file.source, error.span}, std::move(error.message), std::move(error.help));
      if (!name.empty()) file.broken_names.push_back(std::move(name));
    }
  }
  return file;
}

}  // namespace postern::grammar::gate
