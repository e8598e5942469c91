// Cuts a policy's text into the tokens that Gate.g4 defines. ANTLR's own lexer builds its automaton as it reads, which
// was a third of a hook call; the tests hold this one to the same tokens.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace antlr4 {
class Token;
}

namespace postern::grammar::gate {

class Scanner {
 public:
  // `text` must be valid UTF-8 and outlive the scanner.
  explicit Scanner(std::string_view text) : rest_(text) {}

  // Null at the end of the text. Any character is part of some token, so there are no errors.
  std::unique_ptr<antlr4::Token> next();

 private:
  void skip_space_and_comments();

  std::string_view rest_;
  std::size_t line_ = 1;
  std::size_t column_ = 0;  // In code points.
};

}  // namespace postern::grammar::gate
