#include "policy/format/layout.h"

#include <algorithm>
#include <utility>

#include "grammar/text/text.h"

namespace postern::policy::layout {
namespace {

namespace syntax = grammar::gate;

// What may stand before a piece. A line never starts with a value unless a comma or a bracket ends the one above, since
// a value such as `allow` would there begin a statement.
enum class Gap {
  space,
  none,
  wrap,     // A line break, if what follows does not fit.
  part,     // A line break, unless the statement takes one line.
  closing,  // The same, without indentation.
};

class Gaps {
 public:
  Gaps(const syntax::Statement& statement, const std::vector<Piece>& pieces)
      : pieces_(pieces), gaps_(pieces.size(), Gap::space) {
    mark_punctuation();
    std::visit([&](const auto& node) { mark(node); }, statement.node);
  }

  Gap before(std::size_t piece) const { return gaps_[piece]; }
  bool must_break() const { return must_break_; }

 private:
  std::size_t position_of(const syntax::Word& word) const {
    const auto place = [](const grammar::Span& span) { return std::pair(span.line, span.column); };
    const auto place_of_piece = [&](const Piece& piece) { return place(piece.lexeme.span); };
    return std::ranges::lower_bound(pieces_, place(word.span), {}, place_of_piece) - pieces_.begin();
  }

  Gap& at(const syntax::Word& word) { return gaps_.at(position_of(word)); }
  Gap& at_keyword_before(const syntax::Word& word) { return gaps_.at(position_of(word) - 1); }

  void mark_punctuation() {
    bool in_brackets = false;
    for (std::size_t i = 1; i < pieces_.size(); ++i) {
      const std::string& previous = pieces_[i - 1].lexeme.text;
      const std::string& text = pieces_[i].lexeme.text;
      in_brackets = in_brackets || previous == "[";
      if (text == ",") {
        gaps_[i] = Gap::none;
      } else if (text == "]") {
        gaps_[i] = Gap::closing;
        must_break_ = previous == "," || would_read_as_address(i);
      } else if (previous == "," || previous == "[") {
        gaps_[i] = in_brackets ? Gap::part : Gap::wrap;
      }
    }
  }

  // `[ ::1 ]` is a list, and `[::1]` is one word.
  bool would_read_as_address(std::size_t close) const {
    const std::string& entry = pieces_[close - 1].lexeme.text;
    return pieces_[close - 2].lexeme.text == "[" && std::ranges::count(entry, ':') > 1 &&
           entry.find_first_not_of("0123456789abcdefABCDEF:./") == std::string::npos;
  }

  void mark(const syntax::Matcher& matcher, Gap before_when) {
    for (const syntax::Qualifier& qualifier : matcher.qualifiers) at(qualifier.keyword) = Gap::wrap;
    for (const syntax::Condition& condition : matcher.conditions) {
      at_keyword_before(condition.field) = std::exchange(before_when, Gap::wrap);
    }
  }

  void mark(const syntax::Rule& rule) {
    mark(rule.matcher, Gap::part);
    for (const syntax::Matcher& exception : rule.exceptions) {
      const syntax::Pattern& first = exception.first.front();
      gaps_.at(position_of(first.word) - (first.like ? 2 : 1)) = Gap::part;
      mark(exception, Gap::wrap);
    }
    for (const syntax::Clause& clause : rule.clauses) {
      at(clause.keyword) = Gap::part;
      must_break_ = must_break_ || (clause.keyword.text != "private" && clause.keyword.text != "until");
    }
  }

  void mark(const syntax::Waiver& waiver) {
    mark(waiver.matcher, Gap::part);
    for (const syntax::Clause& clause : waiver.clauses) at(clause.keyword) = Gap::part;
  }

  void mark(const syntax::Expectation& expectation) {
    Gap gap = Gap::part;
    for (const syntax::Given& given : expectation.givens)
      at_keyword_before(given.field) = std::exchange(gap, Gap::wrap);
    if (expectation.rule) at_keyword_before(*expectation.rule) = Gap::part;
  }

  void mark(const syntax::Credential& credential) {
    if (!credential.fields.empty()) at_keyword_before(credential.fields.front()) = Gap::part;
  }

  template <typename Node>
  void mark(const Node& /*has_no_parts*/) {}

  const std::vector<Piece>& pieces_;
  std::vector<Gap> gaps_;
  bool must_break_ = false;
};

std::string on_one_line(const std::vector<Piece>& pieces, const Gaps& gaps) {
  std::string text = pieces.front().lexeme.text;
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const bool touches =
        gaps.before(i) == Gap::none || gaps.before(i) == Gap::closing || pieces[i - 1].lexeme.text == "[";
    text.append(touches ? "" : " ").append(pieces[i].lexeme.text);
  }
  return text;
}

bool follows_comment(const std::vector<Piece>& pieces, std::size_t i) {
  return !pieces[i].comments_above.empty() || !pieces[i - 1].comment_after.empty();
}

// From the space before `start` up to the next place where a line may break.
std::size_t unbroken_width(const std::vector<Piece>& pieces, const Gaps& gaps, std::size_t start) {
  std::size_t width = 1 + grammar::count_characters(pieces[start].lexeme.text);
  for (std::size_t i = start + 1; i < pieces.size() && gaps.before(i) <= Gap::none; ++i) {
    width += (gaps.before(i) == Gap::space ? 1 : 0) + grammar::count_characters(pieces[i].lexeme.text);
  }
  return width;
}

std::string indentation(Gap gap) {
  if (gap == Gap::closing) return "";
  return gap == Gap::part ? "  " : "    ";
}

std::vector<Line> on_several_lines(const std::vector<Piece>& pieces, const Gaps& gaps) {
  std::vector<Line> lines{{pieces.front().lexeme.text, pieces.front().comment_after}};
  std::size_t width = grammar::count_characters(lines.back().text);
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const Gap gap = gaps.before(i);
    std::string text = gap == Gap::none ? "" : " ";
    const bool overflows = gap == Gap::wrap && width + unbroken_width(pieces, gaps, i) > max_width;
    if (gap >= Gap::part || overflows || follows_comment(pieces, i)) {
      for (const std::string_view comment : pieces[i].comments_above) {
        lines.push_back({indentation(std::min(gap, Gap::part)).append(comment)});
      }
      lines.emplace_back();
      text = indentation(gap);
      width = 0;
    }
    text += pieces[i].lexeme.text;
    width += grammar::count_characters(text);
    lines.back().text += text;
    lines.back().comment = pieces[i].comment_after;
  }
  return lines;
}

}  // namespace

std::vector<Line> lay_out(const syntax::Statement& statement, const std::vector<Piece>& pieces) {
  const Gaps gaps(statement, pieces);
  bool breaks = gaps.must_break();
  for (std::size_t i = 1; i < pieces.size(); ++i) breaks = breaks || follows_comment(pieces, i);
  std::string line = on_one_line(pieces, gaps);
  if (breaks || grammar::count_characters(line) > max_width) return on_several_lines(pieces, gaps);
  return {{std::move(line), pieces.back().comment_after}};
}

}  // namespace postern::policy::layout
