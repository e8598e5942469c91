// Where the lines of one statement break.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/gate/lexemes.h"
#include "grammar/gate/syntax.h"

namespace postern::policy::layout {

inline constexpr std::size_t max_width = 120;

// A lexeme with the comments that stay with it. The views point into the source.
struct Piece {
  grammar::gate::Lexeme lexeme;
  std::vector<std::string_view> comments_above;
  std::string_view comment_after;
};

struct Line {
  std::string text;
  std::string_view comment;  // At its end.
};

// The result depends on the pieces' texts and comments, and not on where they stood.
std::vector<Line> lay_out(const grammar::gate::Statement& statement, const std::vector<Piece>& pieces);

}  // namespace postern::policy::layout
