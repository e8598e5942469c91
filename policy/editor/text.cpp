#include "policy/editor/text.h"

#include <algorithm>

#include "grammar/text/text.h"

namespace postern::policy::editor {
namespace {

bool starts_wide_character(char c) { return (c & 0xf8) == 0xf0; }

}  // namespace

Text::Text(std::string name, std::string bytes)
    : bytes_(std::move(bytes)),
      source_(std::make_shared<const grammar::Source>(std::move(name), bytes_)),
      has_mark_(bytes_.starts_with("\xef\xbb\xbf")) {
  for (std::uint32_t line = 1; line <= source_->line_count(); ++line) {
    std::uint32_t column = 0;
    for (const char c : source_->line(line)) {
      if (!grammar::continues_character(c)) ++column;
      if (starts_wide_character(c)) wide_.emplace_back(line, column);
    }
  }
}

Position Text::position_of(std::uint32_t line, std::uint32_t column) const {
  column = std::max(column, 1U);
  const auto wide =
      std::ranges::lower_bound(wide_, std::pair(line, column)) - std::ranges::lower_bound(wide_, std::pair(line, 0U));
  return {line - 1, column - 1 + static_cast<std::uint32_t>(wide) + (has_mark_ && line == 1 ? 1 : 0)};
}

Position Text::end_of(std::uint32_t line) const {
  return position_of(line, grammar::count_characters(source_->line(line)) + 1);
}

Range Text::range_of(const grammar::Span& span) const {
  if (span.line == 0) return {{}, end_of(1)};
  return {position_of(span.line, span.column), position_of(span.line, span.column + span.length)};
}

Range Text::whole() const {
  // To an editor, a last carriage return opens one more line.
  return {{}, bytes_.ends_with('\r') ? Position{source_->line_count(), 0} : end_of(source_->line_count())};
}

grammar::Span Text::span_at(Position position) const {
  if (position.line >= source_->line_count()) position = end_of(source_->line_count());
  grammar::Span span{position.line + 1, 1, 0};
  std::uint32_t units = position_of(span.line, 1).character;
  for (const char c : source_->line(span.line)) {
    if (grammar::continues_character(c)) continue;
    units += starts_wide_character(c) ? 2 : 1;
    if (units > position.character) break;
    ++span.column;
  }
  return span;
}

}  // namespace postern::policy::editor
