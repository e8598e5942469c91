#include "grammar/text/source.h"

#include <algorithm>

#include "grammar/text/text.h"

namespace postern::grammar {

Source::Source(std::string name, std::string bytes) : name_(std::move(name)), text_(std::move(bytes)) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::uint32_t kept = 0;
  line_starts_.push_back(0);
  for (std::size_t i = text_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; i < text_.size(); ++i) {
    const char c = text_[i];
    if (c == '\r' && (i + 1 == text_.size() || text_[i + 1] == '\n')) continue;
    text_[kept++] = c;
    if (c == '\n') line_starts_.push_back(kept);
  }
  text_.resize(kept);
}

std::string_view Source::line(std::uint32_t number) const {
  if (number == 0 || number > line_count()) return {};
  const std::size_t start = line_starts_[number - 1];
  const std::size_t end = number < line_count() ? line_starts_[number] - 1 : text_.size();
  return std::string_view(text_).substr(start, end - start);
}

std::string_view Source::at(const Span& span) const {
  std::string_view rest = line(span.line);
  rest.remove_prefix(first_characters(rest, span.column - 1).size());
  return first_characters(rest, span.length);
}

Span Source::span_of(std::string_view part) const {
  const auto offset = static_cast<std::uint32_t>(part.data() - text_.data());
  const auto number = static_cast<std::uint32_t>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
  const std::string_view before = line(number).substr(0, offset - line_starts_[number - 1]);
  return {number, count_characters(before) + 1, count_characters(part.substr(0, part.find('\n')))};
}

Location whole_file(std::string name) { return {std::make_shared<const Source>(std::move(name), "")}; }

}  // namespace postern::grammar
