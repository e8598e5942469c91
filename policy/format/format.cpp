#include "policy/format/format.h"

#include <algorithm>
#include <stdexcept>

#include "grammar/gate/parse.h"
#include "grammar/text/text.h"
#include "policy/format/layout.h"

namespace postern::policy {
namespace {

namespace syntax = grammar::gate;
using grammar::Source;
using layout::Line;
using layout::Piece;

// A longer name is not lined up, so that one of them cannot push all its neighbours aside.
constexpr std::size_t widest_aligned_name = 24;

// `rest` holds no lexeme.
std::string_view comment_in(std::string_view rest) {
  const std::size_t start = rest.find('#');
  return start == std::string_view::npos ? "" : rest.substr(start, rest.find_last_not_of(" \t") + 1 - start);
}

std::string_view comment_after(const Source& source, const grammar::Span& last) {
  const std::string_view line = source.line(last.line);
  return comment_in(line.substr(grammar::first_characters(line, last.column + last.length - 1).size()));
}

// Those of the lines between two that hold lexemes. A blank line gives an empty one.
std::vector<std::string_view> comments_between(const Source& source, std::uint32_t above, std::uint32_t below) {
  std::vector<std::string_view> comments;
  for (std::uint32_t line = above + 1; line < below; ++line) comments.push_back(comment_in(source.line(line)));
  return comments;
}

// `previous_line` is where the statement before this one ends.
std::vector<Piece> with_comments(const Source& source, const syntax::Lexemes& lexemes, std::uint32_t previous_line) {
  std::vector<Piece> pieces;
  for (std::size_t i = 0; i < lexemes.size(); ++i) {
    const grammar::Span& span = lexemes[i].span;
    Piece piece{lexemes[i], comments_between(source, previous_line, span.line)};
    if (i > 0) std::erase(piece.comments_above, "");
    if (i + 1 == lexemes.size() || lexemes[i + 1].span.line != span.line) {
      piece.comment_after = comment_after(source, span);
    }
    pieces.push_back(std::move(piece));
    previous_line = span.line;
  }
  return pieces;
}

// Calls `visit` with each longest run of items of which every two neighbours are `joined`.
template <typename Item, typename Joined, typename Visit>
void each_run(std::vector<Item>& items, Joined joined, Visit visit) {
  for (auto first = items.begin(); first != items.end();) {
    auto end = first + 1;
    while (end != items.end() && joined(end[-1], *end)) ++end;
    visit(std::ranges::subrange(first, end));
    first = end;
  }
}

void align_definitions(std::vector<std::vector<Piece>>& statements) {
  const auto name_width = [](const std::vector<Piece>& pieces) {
    return grammar::count_characters(pieces[1].lexeme.text);
  };
  const auto aligns = [&](const std::vector<Piece>& pieces) {
    const std::string& keyword = pieces[0].lexeme.text;
    return (keyword == "list" || keyword == "approver") && name_width(pieces) <= widest_aligned_name &&
           pieces[1].comment_after.empty() && pieces[2].comments_above.empty();
  };
  const auto joined = [&](const std::vector<Piece>& upper, const std::vector<Piece>& lower) {
    return aligns(upper) && aligns(lower) && upper[0].lexeme.text == lower[0].lexeme.text &&
           lower[0].comments_above.empty();
  };
  each_run(statements, joined, [&](auto run) {
    const std::size_t widest = name_width(*std::ranges::max_element(run, {}, name_width));
    for (std::vector<Piece>& pieces : run) pieces[1].lexeme.text.append(widest - name_width(pieces), ' ');
  });
}

void add_own_lines(const std::vector<std::string_view>& comments, std::vector<Line>& lines) {
  for (const std::string_view comment : comments) {
    if (!comment.empty() || (!lines.empty() && !lines.back().text.empty())) lines.push_back({std::string(comment)});
  }
}

std::string joined_text(std::vector<Line> lines) {
  if (!lines.empty() && lines.back().text.empty()) lines.pop_back();
  const auto width = [](const Line& line) { return grammar::count_characters(line.text); };
  const auto aligns = [&](const Line& line) { return !line.comment.empty() && width(line) <= layout::max_width; };
  const auto joined = [&](const Line& upper, const Line& lower) { return aligns(upper) && aligns(lower); };
  std::string text;
  each_run(lines, joined, [&](auto run) {
    const std::size_t column = width(*std::ranges::max_element(run, {}, width)) + 2;
    for (const Line& line : run) {
      text.append(line.text).append(line.comment.empty() ? 0 : column - width(line), ' ').append(line.comment) += '\n';
    }
  });
  return text;
}

bool have_same_words(const syntax::Lexemes& one, const syntax::Lexemes& other) {
  return std::ranges::equal(one, other, {}, &syntax::Lexeme::text, &syntax::Lexeme::text);
}

}  // namespace

std::optional<std::string> format_policy(const std::shared_ptr<const Source>& source,
                                         grammar::Diagnostics& diagnostics) {
  const std::size_t earlier_errors = diagnostics.error_count();
  const syntax::File file = syntax::parse(source, diagnostics);
  if (diagnostics.error_count() > earlier_errors || diagnostics.is_full()) return std::nullopt;

  const std::vector<syntax::Lexemes> written = syntax::lexemes_of(*source);
  std::vector<std::vector<Piece>> statements;
  std::uint32_t last_line = 0;
  for (const syntax::Lexemes& lexemes : written) {
    statements.push_back(with_comments(*source, lexemes, last_line));
    last_line = lexemes.back().span.line;
  }
  align_definitions(statements);

  std::vector<Line> lines;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    add_own_lines(statements[i].front().comments_above, lines);
    std::ranges::move(layout::lay_out(file.statements.at(i), statements[i]), std::back_inserter(lines));
  }
  add_own_lines(comments_between(*source, last_line, source->line_count() + 1), lines);
  std::string text = joined_text(std::move(lines));

  // A mistake here would rewrite what a policy allows, so each result is read back.
  if (std::ranges::equal(written, syntax::lexemes_of(Source("", text)), have_same_words)) return text;
  diagnostics.error({source}, "Postern cannot lay this file out without changing its meaning");
  return std::nullopt;
}

std::string format_policy(std::string text) {
  grammar::Diagnostics diagnostics;
  auto formatted = format_policy(std::make_shared<const Source>("policy.gate", std::move(text)), diagnostics);
  if (!formatted) throw std::runtime_error(render(diagnostics));
  return std::move(*formatted);
}

}  // namespace postern::policy
