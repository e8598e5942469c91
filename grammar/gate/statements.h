// Cuts a file's tokens into statements. One starts in column one, and goes on over indented lines or up to its
// closing bracket.
#pragma once

#include <memory>
#include <vector>

#include "grammar/gate/scanner.h"
#include "grammar/text/source.h"

namespace postern::grammar::gate {

using Tokens = std::vector<std::unique_ptr<antlr4::Token>>;

class StatementReader {
 public:
  // The source must have passed `check_encoding`.
  explicit StatementReader(const Source& source);
  ~StatementReader();

  // Empty at the end of the file.
  Tokens next();

 private:
  Scanner scanner_;
  std::unique_ptr<antlr4::Token> ahead_;
};

Span span_of(const antlr4::Token& token);

}  // namespace postern::grammar::gate
