// Places as an editor counts them: from 0, in UTF-16 units, and with the byte-order mark if its buffer has one.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "grammar/text/source.h"

namespace postern::policy::editor {

struct Position {
  std::uint32_t line = 0;
  std::uint32_t character = 0;

  std::strong_ordering operator<=>(const Position&) const = default;
};

struct Range {
  Position start;
  Position end;
};

struct Edit {
  Range range;
  std::string text;
};

class Text {
 public:
  Text(std::string name, std::string bytes);

  const std::string& bytes() const { return bytes_; }
  const std::shared_ptr<const grammar::Source>& source() const { return source_; }

  // `line` and `column` count as in a grammar::Span.
  Position position_of(std::uint32_t line, std::uint32_t column) const;
  // A span of the whole file becomes its first line.
  Range range_of(const grammar::Span& span) const;
  Range whole() const;
  // Of no length. A position past the end of its line, or inside a character, moves back.
  grammar::Span span_at(Position position) const;
  std::string_view at(const grammar::Span& span) const { return source_->at(span); }

 private:
  Position end_of(std::uint32_t line) const;

  std::string bytes_;
  std::shared_ptr<const grammar::Source> source_;
  bool has_mark_ = false;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> wide_;  // Line and column of each character of two units.
};

}  // namespace postern::policy::editor
